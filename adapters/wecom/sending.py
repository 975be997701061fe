"""Messages are pushed, since a reply to a callback is good for only a day. A reply is the way round a refusal."""

import asyncio

from adapters.toolkit.rest import Json
from adapters.wecom.connection import WeComConnection
from hub.api import ChannelHost, RateLimited, Undeliverable

_LATEST = "callback:"


class WeComSender:
    def __init__(self, connection: WeComConnection, host: ChannelHost) -> None:
        self._connection = connection
        self._host = host
        self._replying = asyncio.Lock()

    async def heard(self, chat: str, callback_id: str) -> None:
        await self._host.save_cursor(_LATEST + chat, callback_id)

    async def send(self, chat: str, body: Json) -> None:
        try:
            await self._connection.call("aibot_send_msg", {"chatid": chat, **body})
        except RateLimited:
            # WeCom answers so, for ever, where nobody has written to the bot.
            if not await self._latest(chat):
                raise Undeliverable(
                    "WeCom lets a bot write only where it has been written to. Send it a message in that chat."
                ) from None
            raise
        except Undeliverable:
            if not (callback_id := await self._latest(chat)):
                raise
            async with self._replying:
                await self._connection.call("aibot_respond_msg", body, callback_id)

    async def _latest(self, chat: str) -> str | None:
        return (await self._host.cursors()).get(_LATEST + chat)
