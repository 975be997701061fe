"""One Socket Mode connection."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from aiohttp import ClientError
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.errors import translated
from adapters.slack.events import sdk_log
from hub.api import Clock, proxy_for

CONNECT_TIMEOUT = 30
CHECK_INTERVAL = 1


class Socket(SocketModeClient):
    """It ends where the SDK would reconnect unseen, which would hide both the gap and a revoked token."""

    def __init__(self, app: AsyncApp, app_token: str, clock: Clock, deliveries: set[asyncio.Task[None]]) -> None:
        super().__init__(app_token, logger=sdk_log, web_client=app.client)
        self._app = app
        self._clock = clock
        self._deliveries = deliveries
        self._ended = asyncio.Event()
        self.socket_mode_request_listeners.append(self._on_envelope)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            with translated("app_token"):
                self.wss_uri = (await self.web_client.apps_connections_open(app_token=self.app_token))["url"]
                self.proxy = proxy_for(str(self.wss_uri))
                async with self._clock.timeout(CONNECT_TIMEOUT):
                    await self.connect()  # type: ignore[no-untyped-call]
            yield
        finally:
            await self.close()  # type: ignore[no-untyped-call]

    async def ended(self) -> None:
        while await self.is_connected() and not await self._clock.wait(self._ended, CHECK_INTERVAL):
            pass

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self._ended.set()

    async def _on_envelope(self, _: AsyncBaseSocketModeClient, envelope: SocketModeRequest) -> None:
        # It outlives the connection, because a click is never sent again.
        delivery = asyncio.create_task(self._deliver(envelope))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)

    async def _deliver(self, envelope: SocketModeRequest) -> None:
        answer = await run_async_bolt_app(self._app, envelope)
        if answer.status == HTTPStatus.OK:
            notice = {"payload": json.loads(answer.body)} if answer.body else {}
            with suppress(ConnectionError, ClientError):
                await self.send_socket_mode_response({"envelope_id": envelope.envelope_id, **notice})
