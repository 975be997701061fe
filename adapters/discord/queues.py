"""Hands each place's messages to the hub in order: first those that were missed, then the live ones."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import discord

from adapters.discord.cursors import DiscordCursors
from adapters.discord.errors import DiscordErrorCode, DiscordRefusal, api_call
from adapters.discord.events import inbound
from adapters.discord.places import PAGE_SIZE, DiscordPlace, page_after
from adapters.toolkit.tasks import cancel_all
from hub.api import ChannelHost, Revision, retry

MAX_PAGES = 50
MAX_WAITING = 1000
HISTORY_TRIES = 5
MAX_PAUSE_SECONDS = 30

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(eq=False)
class ChannelQueue:
    """Holds the live messages that wait in one Discord channel or thread, and how far it has caught up."""

    id: int
    place: DiscordPlace | None = None
    """This is None until Discord has said what kind of channel this is."""
    behind: bool = True
    """Messages may have been missed since the cursor, so no live message may move it."""
    known_at_start: bool = False
    """The place was known when the session began."""
    stalled: bool = False
    """The history could not be read at the last try."""
    waiting: deque[discord.Message] = field(default_factory=deque)
    delivered: set[int] = field(default_factory=set)
    """The ids of the messages delivered while catching up. A message can arrive both from history and live."""
    worker: asyncio.Task[None] | None = None
    progressed: asyncio.Event = field(default_factory=asyncio.Event)


class ChannelQueues:
    """Keeps a queue for each place, and runs a worker that delivers the queue's messages to the hub in order."""

    def __init__(self, client: discord.Client, host: ChannelHost, cursors: DiscordCursors) -> None:
        self._client = client
        self._host = host
        self._cursors = cursors
        self._queues: dict[int, ChannelQueue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._revising: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._closed = False

    def queue(self, place: DiscordPlace) -> ChannelQueue:
        """Returns the place's queue, and creates it if there is none."""
        queue = self._queues.setdefault(place.id, ChannelQueue(place.id))
        queue.place = place
        return queue

    def has(self, place: DiscordPlace) -> bool:
        return place.id in self._queues

    def mark_gap(self) -> None:
        """Notes that messages may have been missed everywhere.

        Idle queues are dropped, and busy ones catch up again.
        """
        self._queues = {queue.id: queue for queue in self._queues.values() if queue.worker}
        for queue in self._queues.values():
            queue.behind = True

    def add(self, message: discord.Message) -> None:
        channel = message.channel
        if isinstance(channel, discord.PartialMessageable):
            queue = self._queues.setdefault(channel.id, ChannelQueue(channel.id))
        else:
            queue = self.queue(DiscordPlace.of(channel))
        if len(queue.waiting) < MAX_WAITING:
            queue.waiting.append(message)
        else:
            queue.behind = True
        self.start_worker(queue)

    async def revise(self, channel_id: int, revision: Revision) -> None:
        """Reports an edit or a deletion. It first waits for the queue, which may still hold the original message."""
        async with self._revising.setdefault(channel_id, asyncio.Lock()):
            queue = self._queues.get(channel_id)
            if queue and queue.worker:
                await asyncio.wait([queue.worker])
            await self.retrying(partial(self._host.revise, revision))

    def start_worker(self, queue: ChannelQueue) -> asyncio.Task[None]:
        queue.worker = queue.worker or self.spawn(self._work(queue))
        return queue.worker

    def retry_stalled(self) -> None:
        for queue in self._queues.values():
            if queue.stalled:
                self.start_worker(queue)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Starts a background task that `close` will cancel."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self._closed:
            task.cancel()
        return task

    async def close(self) -> None:
        self._closed = True
        await cancel_all(self._tasks)

    async def retrying(self, call: Callable[[], Awaitable[T]], tries: int | None = None) -> T:
        """Repeats the call, by default forever, unless Discord refuses it. A rate limit does not count as a try."""

        def warn(error: BaseException) -> None:
            log.warning("%s: a call failed, and will be tried again: %s", self._host.name, error)

        return await retry(
            call,
            self._host.clock.sleep,
            on=Exception,
            unless=DiscordRefusal,
            tries=tries,
            pause=lambda failures: min(2 ** min(failures, 10) / 4, MAX_PAUSE_SECONDS),
            count_rate_limits=False,
            on_failure=warn,
        )

    def position(self, place: DiscordPlace) -> int:
        guild = getattr(self._client.get_channel(place.chat), "guild", None)
        return self._cursors.position(place, guild.id if guild else None)

    async def _work(self, queue: ChannelQueue) -> None:
        """Delivers the place's missed messages and then its live ones, until none is left or its history cannot be
        read.
        """
        try:
            place = queue.place or await self.retrying(partial(self._look_up, queue.id))
            queue.place = place
            await self._start_new_private_place(queue, place)
            await self._wait_for_root(place)
            while queue.behind or queue.stalled or queue.waiting:
                if queue.behind or queue.stalled:
                    await self._catch_up(queue, place)
                while queue.waiting and not queue.behind:
                    await self._deliver_live(queue, place, queue.waiting.popleft())
                if queue.stalled and not queue.behind:
                    break
        except DiscordRefusal as refusal:
            log.warning(
                "%s: channel %s cannot be looked up, so its messages are skipped. %s",
                self._host.name,
                queue.id,
                refusal,
            )
            queue.waiting.clear()
        finally:
            queue.worker = None
            queue.progressed.set()

    async def _look_up(self, channel_id: int) -> DiscordPlace:
        async with api_call(self._host.clock):
            return DiscordPlace.of(await self._client.fetch_channel(channel_id))

    async def _start_new_private_place(self, queue: ChannelQueue, place: DiscordPlace) -> None:
        """Starts a new direct chat or private thread at its first live message, so that its past is not read."""
        if not queue.waiting or queue.known_at_start or self._cursors.knows(place):
            return
        first = queue.waiting[0]
        if place.direct or first.channel.type is discord.ChannelType.private_thread:
            self._cursors.advance(place, first.id - 1)
            queue.behind = False
            await self.retrying(partial(self._cursors.save, place))

    async def _wait_for_root(self, place: DiscordPlace) -> None:
        """Waits until the message that started the thread is delivered.

        That message is in the parent channel's queue.
        """
        parent_place = DiscordPlace(place.chat)
        if not place.thread or self._cursors.has_passed(parent_place, place.thread):
            return
        parent = self.queue(parent_place)
        if parent.behind:
            self.start_worker(parent)
        while parent.worker and not self._cursors.has_passed(parent_place, place.thread):
            parent.progressed.clear()
            await parent.progressed.wait()

    async def _catch_up(self, queue: ChannelQueue, place: DiscordPlace) -> None:
        """Delivers the messages after the cursor. If that fails for now, it marks the queue as stalled."""
        tries = 1 if queue.stalled else HISTORY_TRIES
        queue.behind = False
        queue.stalled = False
        if isinstance(self._client.get_channel(place.id), discord.ForumChannel):
            return
        try:
            await self._read_history(queue, place, tries)
        except DiscordRefusal as refusal:
            if refusal.code == DiscordErrorCode.UNKNOWN_CHANNEL:
                self._cursors.forget(place)
            elif self._cursors.knows(place):
                log.info("%s: no catching up in channel %s. %s", self._host.name, place.id, refusal)
            elif not queue.waiting and not place.thread:
                # If the bot is given access later, it must not answer what was said until now.
                self._cursors.advance(place, self._cursors.now())
        except Exception as error:
            log.warning("%s: catching up in channel %s is postponed: %s", self._host.name, place.id, error)
            queue.stalled = True

    async def _read_history(self, queue: ChannelQueue, place: DiscordPlace, tries: int) -> None:
        after = self.position(place)
        for _ in range(MAX_PAGES):
            page = await self.retrying(partial(page_after, self._client, self._host.clock, place.id, after), tries)
            for message in page:
                await self._deliver(queue, place, message)
                queue.delivered.add(message.id)
                after = message.id
            if len(page) < PAGE_SIZE:
                return
        log.warning(
            "%s: too much was missed in channel %s. Nothing after %s is read.", self._host.name, place.id, after
        )

    async def _deliver_live(self, queue: ChannelQueue, place: DiscordPlace, message: discord.Message) -> None:
        await self.retrying(partial(self._cursors.correct_join_times, message.id))
        await self._deliver(queue, place, message)
        if queue.stalled:
            queue.delivered.add(message.id)

    async def _deliver(self, queue: ChannelQueue, place: DiscordPlace, message: discord.Message) -> None:
        event = None if message.id in queue.delivered else inbound(self._client, self._host.name, place, message)
        if event:
            await self.retrying(partial(self._host.receive, event))
        if not queue.stalled:
            self._cursors.advance(place, message.id)
        queue.progressed.set()
        if event and place.thread and not event.sender.is_bot:
            # Save at once. An ignored message would be answered if it were read again after the thread got a session.
            await self.retrying(partial(self._cursors.save, place))
