"""Stores what was missed and then what comes, in order, and acknowledges each event only after that."""

import asyncio
import logging
from functools import partial

from adapters.feishu.connection import FeishuConnection, FeishuEvent
from adapters.feishu.history import FeishuHistory
from adapters.feishu.inbound import FeishuReader
from adapters.feishu.messages import FeishuMessage
from adapters.toolkit.errands import NOT_STORED
from adapters.toolkit.sockets import until_one_ends
from hub.api import Address, ChannelError, ChannelHost, Click, RateLimited, Revision, Sender, retry

MOST_CHATS = MOST_THREADS = 50
READ = "read:"
DIRECT = "direct:"
"""Cursors: the time of a chat's last stored message, and the chat of a person's direct messages."""
_TRIES = 3
_UNKNOWN_SHAPE = (KeyError, TypeError, ValueError, AttributeError)

log = logging.getLogger(__name__)


class Receiver:
    """One connection's worth of receiving."""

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
        await until_one_ends(self._sort(), self._take_events(), self._take_clicks(), self._connection.keep_alive())

    async def _sort(self) -> None:
        """A click has three seconds and is never sent again, so it does not wait behind messages."""
        async for event in self._connection.events():
            (self._clicks if event.type == "card.action.trigger" else self._events).put_nowait(event)

    async def _take_clicks(self) -> None:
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

    async def _take_events(self) -> None:
        await self._catch_up()
        while True:
            event = await self._events.get()
            if event.type == "im.message.receive_v1" and (message := _message_in(event)):
                await self._store(message, private=event.body["message"].get("chat_type") == "p2p")
            elif event.type == "im.message.recalled_v1":
                await self._host.revise(Revision(event.body.get("message_id", ""), None))
            await self._connection.acknowledge(event)

    async def _store(self, message: FeishuMessage, private: bool) -> None:
        if not (inbound := await self._reader.read(message, private)):
            return
        await self._host.receive(inbound)
        if private:
            await self._save(DIRECT + message.sender, message.chat)
        await self._save(READ + message.chat, str(max(message.created, int(self._cursors.get(READ + message.chat, 0)))))

    async def _save(self, name: str, value: str) -> None:
        if self._cursors.get(name) != value:
            await self._host.save_cursor(name, value)
            self._cursors[name] = value

    async def _catch_up(self) -> None:
        """Feishu would send these again too, but out of order, up to hours later, and only four times."""
        self._cursors = dict(await self._host.cursors())
        read = {name.removeprefix(READ): int(time) for name, time in self._cursors.items() if name.startswith(READ)}
        direct = {chat for name, chat in self._cursors.items() if name.startswith(DIRECT)}
        threads = [address for address in await self._host.conversations() if address.thread][:MOST_THREADS]
        for chat in sorted(read, key=read.__getitem__, reverse=True)[:MOST_CHATS]:
            try:
                roots = {each.thread for each in threads if each.chat == chat}
                # The message at the cursor was stored, but so long ago, perhaps, that the hub no longer knows it.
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
        return FeishuMessage.of_event(event.body)
    except _UNKNOWN_SHAPE as error:
        log.warning("A message from Feishu has an unknown shape, and was skipped (%r).", error)
        return None
