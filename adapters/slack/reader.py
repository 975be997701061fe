"""Hands each conversation's messages to the hub in order: first those that were missed, then the live ones."""

import asyncio
import logging
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum, auto
from weakref import WeakValueDictionary

from adapters.slack.cursors import SlackCursors, chat_of
from adapters.slack.history import SlackHistory
from adapters.slack.inbound import Identity, Json, SlackMessage, read_message
from adapters.slack.names import Names
from hub.api import Address, ChannelError, ChannelHost, Revision, Undeliverable

MAX_CHATS = 200
SESSION_THREADS_A_SWEEP = 200
"""The older ones follow in the next sweeps."""
MAX_OTHER_THREADS = 50
SWEEP_BURST = 30
SWEEP_INTERVAL = 2.0
"""Slower than Slack allows, which leaves room for the conversation that someone is waiting in."""
SWEEP_PAUSE = 60
REMEMBERED_KEYS = 10_000
_TICK = Decimal("0.000001")

log = logging.getLogger(__name__)


class _Standing(Enum):
    """Of a chat or thread, since the last connection. One with none may have a gap, and is read before it goes on."""

    CURRENT = auto()
    """Only here may a live message move the cursor."""
    FAILED = auto()
    REFUSED = auto()


class SlackReader:
    def __init__(
        self, host: ChannelHost, bot: Identity, history: SlackHistory, cursors: SlackCursors, names: Names, speed: float
    ) -> None:
        self._host = host
        self._bot = bot
        self._history = history
        self._cursors = cursors
        self._names = names
        self._interval = SWEEP_INTERVAL / speed
        self._standing: dict[Address, _Standing] = {}
        self._locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()
        self._handed_over: dict[str, None] = {}

    def reconnected(self) -> None:
        # A new dictionary, so that a reading begun before the gap marks the old one.
        self._standing = {}

    async def take(self, message: SlackMessage) -> None:
        """Returns once the live message is stored. Calls for one conversation keep their order."""
        address = message.address
        async with self._lock(address):
            if not self._cursors.knows(address):
                self._cursors.meet(address, message.ts - _TICK)
                await self._cursors.save()
            if message.opens_thread:
                await self._take_root(message)
                return
            if address not in self._standing and message.ts - _TICK > self._cursors.position(address):
                await self._catch_up(address)
            await self._take_in(address, message)

    async def revise(self, address: Address, revision: Revision) -> None:
        """It waits its turn, so that it cannot overtake the message that it changes."""
        async with self._lock(address):
            await self._host.revise(revision)

    async def sweep(self) -> None:
        """Reads the known conversations that nobody writes in, and keeps trying those that failed."""
        while True:
            sessions = dict.fromkeys(address for address in await self._host.conversations() if address.thread)
            due = [address for address in sessions if self._cursors.knows(address) and self._is_due(address)]
            others = [address for address in self._cursors.threads() if address not in sessions]
            threads = due[:SESSION_THREADS_A_SWEEP] + others[:MAX_OTHER_THREADS]
            await asyncio.gather(self._visit_all(self._cursors.chats()[:MAX_CHATS]), self._visit_all(threads))
            await self._host.clock.sleep(SWEEP_PAUSE)

    def _lock(self, name: object) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def _is_due(self, address: Address) -> bool:
        return self._standing.get(address) in (None, _Standing.FAILED)

    async def _take_root(self, message: SlackMessage) -> None:
        """It begins a conversation, so it does not wait for its chat to catch up."""
        chat = chat_of(message.address)
        async with self._lock(("roots", chat)):
            standing = self._standing
            is_new = standing.get(chat) is _Standing.CURRENT and message.ts > self._cursors.position(chat)
            await self._take_in(chat, message)
            if is_new and message.for_hub:
                standing[message.address] = _Standing.CURRENT

    async def _take_in(self, place: Address, message: SlackMessage) -> None:
        try:
            await self._hand_over(message)
        except BaseException:
            self._standing.pop(place, None)
            raise
        if self._standing.get(place) is _Standing.CURRENT:
            self._cursors.advance(place, message.ts)

    async def _hand_over(self, message: SlackMessage) -> None:
        """Talk that the hub passed over must not reach it again once the thread has a session."""
        if not message.inbound or message.inbound.key in self._handed_over:
            return
        if message.is_reply and message.for_hub and not message.inbound.private:
            await self._cursors.save()
        await self._host.receive(self._names.signed(message.inbound))
        if message.opens_thread and message.for_hub and self._cursors.position(message.address) < message.ts:
            self._cursors.advance(message.address, message.ts)
        self._handed_over[message.inbound.key] = None
        if len(self._handed_over) > REMEMBERED_KEYS:
            del self._handed_over[next(iter(self._handed_over))]

    async def _visit_all(self, addresses: Iterable[Address]) -> None:
        due = enumerate(filter(self._is_due, addresses), start=1 - SWEEP_BURST)
        await asyncio.gather(*(self._visit(address, turn * self._interval) for turn, address in due))

    async def _visit(self, address: Address, delay: float) -> None:
        if delay > 0:
            await self._host.clock.sleep(delay)
        try:
            async with self._lock(address):
                threads = await self._catch_up(address) if self._is_due(address) else []
        except Exception as error:
            log.warning("What was missed in %s is not stored yet, and will be read again: %s", address, error)
        else:
            await self._visit_all(threads)

    async def _catch_up(self, address: Address) -> list[Address]:
        """Hands over what lies past the cursor, and returns the threads that came to light."""
        standing = self._standing
        position = self._cursors.position(address)
        try:
            entries = await self._history.read_patiently(address, position)
        except ChannelError as error:
            log.warning("Messages that were missed in %s cannot be fetched. %s", address, error)
            standing[address] = _Standing.REFUSED if isinstance(error, Undeliverable) else _Standing.FAILED
            return []
        threads: dict[Address, None] = {}
        for message, entry in self._oldest_first(address, entries, position):
            if self._belongs(message, address):
                await self._hand_over(message)
            if address.thread is None and (thread := _thread_at(message, entry)):
                self._cursors.track(thread)
                threads[thread] = None
            self._cursors.advance(address, message.ts)
        standing[address] = _Standing.CURRENT
        return list(threads)

    def _oldest_first(self, address: Address, entries: list[Json], after: Decimal) -> list[tuple[SlackMessage, Json]]:
        pairs = ((read_message(address, self._bot, entry), entry) for entry in entries)
        missed = [(message, entry) for message, entry in pairs if message and message.ts > after]
        return sorted(missed, key=lambda pair: pair[0].ts)

    def _belongs(self, message: SlackMessage, address: Address) -> bool:
        """A reply that is also sent to the channel waits for its thread, and a thread brings its unread root."""
        if address.thread is None:
            return not message.is_reply
        return message.is_reply or (message.opens_thread and message.ts > self._cursors.position(chat_of(address)))


def _thread_at(message: SlackMessage, entry: Json) -> Address | None:
    """The thread in which an entry of a chat's history may have more to read."""
    if entry.get("thread_ts") or entry.get("reply_count") or (message.opens_thread and message.for_hub):
        return Address(message.address.channel, message.address.chat, entry.get("thread_ts") or entry["ts"])
    return None
