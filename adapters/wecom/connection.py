"""The one socket that carries everything: WeCom's callbacks, and the bot's commands with their receipts."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import aiohttp

from adapters.toolkit.rest import Json
from adapters.toolkit.sockets import Socket, open_socket, until_one_ends
from adapters.wecom.settings import WeComSettings
from hub.api import ChannelError, ChannelHost, RateLimited, Undeliverable

HEARTBEAT_SECONDS = 30
RECEIPT_SECONDS = 30
_RATE_WINDOW_SECONDS = 60
_RATE_LIMITS = {45009, 45033, 846607}
_PASSING = {-1, 846609}
"""The system is busy, or has dropped the subscription."""
_CLOSED = "The connection to WeCom closed. The hub connects again."


class WeComConnection:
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
                await until_one_ends(self._read(socket), self._stay_subscribed())
            finally:
                self._socket = None
                for receipt in self._receipts.values():
                    if not receipt.done():
                        receipt.set_result(None)

    async def call(self, command: str, body: Json, callback_id: str | None = None) -> Json:
        """A reply goes under the id of its callback, so only one to each may be under way."""
        receipt = await self._exchange(command, body, callback_id)
        if not (code := receipt.get("errcode")):
            return receipt
        if code in _RATE_LIMITS:
            raise RateLimited(_RATE_WINDOW_SECONDS)
        if code in _PASSING:
            raise ChannelError(f"WeCom failed ({self._reason(receipt)}). The hub tries again.")
        raise Undeliverable(
            f"WeCom refused it ({self._reason(receipt)}). "
            "Check that the bot is in that chat, and that someone has written to it there."
        )

    async def _stay_subscribed(self) -> None:
        credentials = {"bot_id": self._settings.bot_id, "secret": self._settings.secret.get_secret_value()}
        receipt = await self._exchange("aibot_subscribe", credentials)
        if receipt.get("errcode") in _RATE_LIMITS | _PASSING:
            raise ChannelError(f"WeCom takes no connection just now ({self._reason(receipt)}). The hub tries again.")
        if receipt.get("errcode"):
            raise ChannelError(
                f"WeCom rejected bot_id or secret ({self._reason(receipt)}). "
                "Copy both again from the bot's API settings, with the long connection chosen."
            )
        self._host.connected()
        while not receipt.get("errcode"):
            await self._host.clock.sleep(HEARTBEAT_SECONDS)
            receipt = await self._exchange("ping")
        raise ChannelError(f"WeCom refused a heartbeat ({self._reason(receipt)}). The hub connects again.")

    async def _exchange(self, command: str, body: Json | None = None, request_id: str | None = None) -> Json:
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
            # One frame of an unknown shape must not cost the connection, and with it what is said meanwhile.
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                self._take(json.loads(message.data))
        raise ChannelError(_CLOSED)

    def _take(self, frame: Json) -> None:
        if frame.get("cmd") == "aibot_msg_callback":
            self._on_message(frame)
        elif frame.get("cmd") == "aibot_event_callback":
            if frame["body"]["event"]["eventtype"] == "disconnected_event":
                raise ChannelError("Another program connected as this WeCom bot. Stop it, or give it its own bot.")
        elif (waiting := self._receipts.get(frame["headers"]["req_id"])) and not waiting.done():
            waiting.set_result(frame)

    def _reason(self, receipt: Json) -> str:
        words = str(receipt.get("errmsg")).replace(self._settings.secret.get_secret_value(), "…")
        return f"{receipt.get('errcode')}: {words.partition(', hint:')[0][:200]}"
