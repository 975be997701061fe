"""The one socket that carries everything: WeCom's callbacks, and the bot's commands with their receipts."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import aiohttp

from adapters.toolkit.rest import Json
from adapters.toolkit.sockets import Socket, open_socket, run_until_first_ends
from adapters.wecom.settings import WeComSettings
from hub.api import ChannelError, ChannelHost, RateLimited, Undeliverable

HEARTBEAT_SECONDS = 30
RECEIPT_SECONDS = 30
_RATE_WINDOW_SECONDS = 60
_RATE_LIMITS = {45009, 45033, 846607}
_TEMPORARY = {-1, 846609}
"""These codes say that WeCom is busy, or has dropped the subscription."""
_CLOSED = "The connection to WeCom closed. The hub connects again."


class WeComConnection:
    """Keeps the WebSocket to WeCom open, and matches each command with its receipt."""

    def __init__(self, settings: WeComSettings, host: ChannelHost, on_message: Callable[[Json], None]) -> None:
        self._settings = settings
        self._host = host
        self._on_message = on_message
        self._socket: Socket | None = None
        self._receipts: dict[str, asyncio.Future[Json | None]] = {}

    async def run(self) -> None:
        async with open_socket(self._settings.socket_url, "WeCom", self._host.clock) as socket:
            self._socket = socket
            try:
                await run_until_first_ends(self._read(socket), self._stay_subscribed())
            finally:
                self._socket = None
                for receipt in self._receipts.values():
                    if not receipt.done():
                        receipt.set_result(None)

    async def call(self, command: str, body: Json, callback_id: str | None = None) -> Json:
        """Sends a command and returns its receipt.

        A reply uses its callback's id, so only one may be under way for each.
        """
        receipt = await self._request(command, body, callback_id)
        if not (code := receipt.get("errcode")):
            return receipt
        if code in _RATE_LIMITS:
            raise RateLimited(_RATE_WINDOW_SECONDS)
        if code in _TEMPORARY:
            raise ChannelError(f"WeCom failed ({self._reason(receipt)}). The hub tries again.")
        raise Undeliverable(
            f"WeCom refused it ({self._reason(receipt)}). "
            "Check that the bot is in that chat, and that someone has written to it there."
        )

    async def _stay_subscribed(self) -> None:
        credentials = {"bot_id": self._settings.bot_id, "secret": self._settings.secret.get_secret_value()}
        receipt = await self._request("aibot_subscribe", credentials)
        if receipt.get("errcode") in _RATE_LIMITS | _TEMPORARY:
            raise ChannelError(
                f"WeCom is not accepting connections right now ({self._reason(receipt)}). The hub tries again."
            )
        if receipt.get("errcode"):
            raise ChannelError(
                f"WeCom rejected bot_id or secret ({self._reason(receipt)}). "
                "Copy both again from the bot's API settings, with the long connection chosen."
            )
        self._host.connected()
        while not receipt.get("errcode"):
            await self._host.clock.sleep(HEARTBEAT_SECONDS)
            receipt = await self._request("ping")
        raise ChannelError(f"WeCom refused a heartbeat ({self._reason(receipt)}). The hub connects again.")

    async def _request(self, command: str, body: Json | None = None, request_id: str | None = None) -> Json:
        if self._socket is None:
            raise ChannelError(_CLOSED)
        request_id = request_id or f"{command}_{uuid4().hex}"
        frame = {"cmd": command, "headers": {"req_id": request_id}} | ({"body": body} if body else {})
        waiting: asyncio.Future[Json | None] = asyncio.get_running_loop().create_future()
        self._receipts[request_id] = waiting
        try:
            async with self._host.clock.timeout(RECEIPT_SECONDS):
                await self._socket.send_json(frame)
                receipt = await waiting
        except (aiohttp.ClientError, OSError) as error:
            raise ChannelError(f"WeCom did not answer ({type(error).__name__}). Check the network.") from None
        finally:
            del self._receipts[request_id]
        if receipt is None:
            raise ChannelError(_CLOSED)
        return receipt

    async def _read(self, socket: Socket) -> None:
        async for message in socket:
            # A frame of an unknown shape must not close the connection, as messages sent meanwhile would be lost.
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                self._handle_frame(json.loads(message.data))
        raise ChannelError(_CLOSED)

    def _handle_frame(self, frame: Json) -> None:
        if frame.get("cmd") == "aibot_msg_callback":
            self._on_message(frame)
        elif frame.get("cmd") == "aibot_event_callback":
            if frame["body"]["event"]["eventtype"] == "disconnected_event":
                raise ChannelError("Another program connected as this WeCom bot. Stop it, or give it its own bot.")
        else:
            waiting = self._receipts.get(frame["headers"]["req_id"])
            if waiting and not waiting.done():
                waiting.set_result(frame)

    def _reason(self, receipt: Json) -> str:
        words = str(receipt.get("errmsg")).replace(self._settings.secret.get_secret_value(), "…")
        return f"{receipt.get('errcode')}: {words.partition(', hint:')[0][:200]}"
