"""Stores what was missed and then what comes, in order, and acknowledges each event only after that."""

import asyncio
import logging
from functools import partial

from adapters.feishu.connection import FeishuConnection, FeishuEvent
from adapters.feishu.history import FeishuHistory
from adapters.feishu.inbound import FeishuReader
from adapters.feishu.messages import FeishuMessage
from adapters.toolkit.interactions import NOT_STORED
from adapters.toolkit.sockets import run_until_first_ends
from hub.api import Address, ChannelError, ChannelHost, Click, RateLimited, Revision, Sender, retry

MAX_CHATS = 50
MAX_THREADS = 50
READ_CURSOR = "read:"
"""With a chat's id, this names the cursor that holds the time of its last stored message."""
DIRECT_CURSOR = "direct:"
"""With a person's id, this names the cursor that holds the id of their direct chat."""
_TRIES = 3
_UNKNOWN_SHAPE = (KeyError, TypeError, ValueError, AttributeError)

log = logging.getLogger(__name__)


class FeishuReceiver:
    """Stores the missed messages and then the live events, for as long as one connection lasts."""

    def __init__(
        self, connection: FeishuConnection, host: ChannelHost, reader: FeishuReader, history: FeishuHistory
    ) -> None:
        self._connection = connection
        self._host = host
        self._reader = reader
        self._history = history
        self._events: asyncio.Queue[FeishuEvent] = asyncio.Queue()
        self._clicks: asyncio.Queue[FeishuEvent] = asyncio.Queue()
        self._cursors: dict[str, str] = {}

    async def run(self) -> None:
        await run_until_first_ends(
            self._route_events(), self._store_events(), self._store_clicks(), self._connection.keep_alive()
        )

    async def _route_events(self) -> None:
        """Gives clicks their own queue, because a click must be answered in three seconds and is never resent."""
        async for event in self._connection.events():
            queue = self._clicks if event.type == "card.action.trigger" else self._events
            queue.put_nowait(event)

    async def _store_clicks(self) -> None:
        while True:
            event = await self._clicks.get()
            answer = None
            try:
                value = event.body["action"]["value"]
                person = Sender(event.body["operator"]["open_id"])
                address = Address(self._host.name, value["chat"], value["thread"] or None)
                await self._host.receive(Click(event.id, address, person, value["token"]))
            except Exception as error:
                log.warning("A click in Feishu could not be stored (%r).", error)
                answer = {"toast": {"type": "error", "content": NOT_STORED}}
            await self._connection.acknowledge(event, answer)

    async def _store_events(self) -> None:
        await self._catch_up()
        while True:
            event = await self._events.get()
            if event.type == "im.message.receive_v1":
                if message := _message_in(event):
                    await self._store(message, private=event.body["message"].get("chat_type") == "p2p")
            elif event.type == "im.message.recalled_v1":
                await self._host.revise(Revision(event.body.get("message_id", ""), None))
            await self._connection.acknowledge(event)

    async def _store(self, message: FeishuMessage, private: bool) -> None:
        if not (inbound := await self._reader.read(message, private)):
            return
        await self._host.receive(inbound)
        if private:
            await self._save(DIRECT_CURSOR + message.sender, message.chat)
        cursor = READ_CURSOR + message.chat
        latest = max(message.created, int(self._cursors.get(cursor, 0)))
        await self._save(cursor, str(latest))

    async def _save(self, name: str, value: str) -> None:
        if self._cursors.get(name) != value:
            await self._host.save_cursor(name, value)
            self._cursors[name] = value

    async def _catch_up(self) -> None:
        """Stores the missed messages. Feishu resends them too, but out of order, hours later, and only four times."""
        self._cursors = dict(await self._host.cursors())
        read = {
            name.removeprefix(READ_CURSOR): int(time)
            for name, time in self._cursors.items()
            if name.startswith(READ_CURSOR)
        }
        direct = {chat for name, chat in self._cursors.items() if name.startswith(DIRECT_CURSOR)}
        threads = [address for address in await self._host.conversations() if address.thread][:MAX_THREADS]
        for chat in sorted(read, key=read.__getitem__, reverse=True)[:MAX_CHATS]:
            try:
                roots = {each.thread for each in threads if each.chat == chat}
                # Skip the message at the cursor. It may be so old that the hub would not recognize it as a repeat.
                missed = await self._missed(chat, read[chat] + 1, roots)
            except ChannelError as error:
                log.warning("The Feishu chat %s could not be searched for missed messages. %s", chat, error)
                continue
            for message in missed:
                await self._store(message, private=chat in direct)

    async def _missed(self, chat: str, since: int, roots: set[str | None]) -> list[FeishuMessage]:
        messages = await self._since(Address(self._host.name, chat), since)
        for root in roots | {message.root or message.id for message in messages if message.thread_id}:
            messages += await self._since(Address(self._host.name, chat, root), since)
        return sorted({message.id: message for message in messages}.values(), key=lambda message: message.created)

    async def _since(self, address: Address, since: int) -> list[FeishuMessage]:
        read = partial(self._history.since, address, since)
        return await retry(read, self._host.clock.sleep, on=RateLimited, tries=_TRIES)


def _message_in(event: FeishuEvent) -> FeishuMessage | None:
    try:
        return FeishuMessage.from_event(event.body)
    except _UNKNOWN_SHAPE as error:
        log.warning("A message from Feishu has an unknown shape, and was skipped (%r).", error)
        return None
