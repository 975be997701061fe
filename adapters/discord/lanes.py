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
from adapters.discord.errors import Code, DiscordRefusal, calling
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
class Lane:
    id: int
    place: DiscordPlace | None = None
    """None until Discord has said what kind of channel this is."""
    behind: bool = True
    """Messages may have been missed since the cursor, so no live message may move it."""
    expected: bool = False
    """The place was known when the session began."""
    stalled: bool = False
    """The history could not be read at the last try."""
    waiting: deque[discord.Message] = field(default_factory=deque)
    read: set[int] = field(default_factory=set)
    """Handed over while catching up. A message can come both by history and live."""
    worker: asyncio.Task[None] | None = None
    moved: asyncio.Event = field(default_factory=asyncio.Event)


class ChannelQueues:
    def __init__(self, client: discord.Client, host: ChannelHost, cursors: DiscordCursors) -> None:
        self._client = client
        self._host = host
        self._cursors = cursors
        self._lanes: dict[int, Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._revising: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._closed = False

    def lane(self, place: DiscordPlace) -> Lane:
        lane = self._lanes.setdefault(place.id, Lane(place.id))
        lane.place = place
        return lane

    def has(self, place: DiscordPlace) -> bool:
        return place.id in self._lanes

    def mark_gap(self) -> None:
        self._lanes = {lane.id: lane for lane in self._lanes.values() if lane.worker}
        for lane in self._lanes.values():
            lane.behind = True

    def add(self, message: discord.Message) -> None:
        channel = message.channel
        if isinstance(channel, discord.PartialMessageable):
            lane = self._lanes.setdefault(channel.id, Lane(channel.id))
        else:
            lane = self.lane(DiscordPlace.of(channel))
        if len(lane.waiting) < MAX_WAITING:
            lane.waiting.append(message)
        else:
            lane.behind = True
        self.wake(lane)

    async def revise(self, channel_id: int, revision: Revision) -> None:
        """It waits for the lane, which may still hold the message that it changes."""
        async with self._revising.setdefault(channel_id, asyncio.Lock()):
            if (lane := self._lanes.get(channel_id)) and lane.worker:
                await asyncio.wait([lane.worker])
            await self.retrying(partial(self._host.revise, revision))

    def wake(self, lane: Lane) -> asyncio.Task[None]:
        lane.worker = lane.worker or self.spawn(self._work(lane))
        return lane.worker

    def wake_stalled(self) -> None:
        for lane in self._lanes.values():
            if lane.stalled:
                self.wake(lane)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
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
        """Repeats the call, by default without end, unless Discord refuses it. A rate limit uses up no try."""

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

    async def _work(self, lane: Lane) -> None:
        try:
            place = lane.place = lane.place or await self.retrying(partial(self._look_up, lane.id))
            await self._introduce(lane, place)
            await self._wait_for_root(place)
            while lane.behind or lane.stalled or lane.waiting:
                if lane.behind or lane.stalled:
                    await self._catch_up(lane, place)
                while lane.waiting and not lane.behind:
                    await self._hand_over_live(lane, place, lane.waiting.popleft())
                if lane.stalled and not lane.behind:
                    break
        except DiscordRefusal as refusal:
            log.warning("%s: messages in channel %s cannot be placed. %s", self._host.name, lane.id, refusal)
            lane.waiting.clear()
        finally:
            lane.worker = None
            lane.moved.set()

    async def _look_up(self, channel_id: int) -> DiscordPlace:
        async with calling(self._host.clock):
            return DiscordPlace.of(await self._client.fetch_channel(channel_id))

    async def _introduce(self, lane: Lane, place: DiscordPlace) -> None:
        """A direct chat or a private thread becomes known by its first live message. Its past is not for the hub."""
        if not lane.waiting or lane.expected or self._cursors.knows(place):
            return
        first = lane.waiting[0]
        if place.direct or first.channel.type is discord.ChannelType.private_thread:
            self._cursors.advance(place, first.id - 1)
            lane.behind = False
            await self.retrying(partial(self._cursors.save, place))

    async def _wait_for_root(self, place: DiscordPlace) -> None:
        """A thread's conversation begins with a message in its parent, which has a lane of its own."""
        room = DiscordPlace(place.chat)
        if not place.thread or self._cursors.has_passed(room, place.thread):
            return
        parent = self.lane(room)
        if parent.behind:
            self.wake(parent)
        while parent.worker and not self._cursors.has_passed(room, place.thread):
            parent.moved.clear()
            await parent.moved.wait()

    async def _catch_up(self, lane: Lane, place: DiscordPlace) -> None:
        tries = 1 if lane.stalled else HISTORY_TRIES
        lane.behind = lane.stalled = False
        if isinstance(self._client.get_channel(place.id), discord.ForumChannel):
            return
        try:
            await self._read_history(lane, place, tries)
        except DiscordRefusal as refusal:
            if refusal.code == Code.UNKNOWN_CHANNEL:
                self._cursors.forget(place)
            elif self._cursors.knows(place):
                log.info("%s: no catching up in channel %s. %s", self._host.name, place.id, refusal)
            elif not lane.waiting and not place.thread:
                # Should the bot be let in later, what was said until now is not for it.
                self._cursors.advance(place, self._cursors.now())
        except Exception as error:
            log.warning("%s: catching up in channel %s is put off: %s", self._host.name, place.id, error)
            lane.stalled = True

    async def _read_history(self, lane: Lane, place: DiscordPlace, tries: int) -> None:
        after = self.position(place)
        for _ in range(MAX_PAGES):
            page = await self.retrying(partial(page_after, self._client, self._host.clock, place.id, after), tries)
            for message in page:
                await self._hand_over(lane, place, message)
                lane.read.add(after := message.id)
            if len(page) < PAGE_SIZE:
                return
        log.warning(
            "%s: too much was missed in channel %s. Nothing after %s is read.", self._host.name, place.id, after
        )

    async def _hand_over_live(self, lane: Lane, place: DiscordPlace, message: discord.Message) -> None:
        await self.retrying(partial(self._cursors.correct_meetings, message.id))
        await self._hand_over(lane, place, message)
        if lane.stalled:
            lane.read.add(message.id)

    async def _hand_over(self, lane: Lane, place: DiscordPlace, message: discord.Message) -> None:
        event = None if message.id in lane.read else inbound(self._client, self._host.name, place, message)
        if event:
            await self.retrying(partial(self._host.receive, event))
        if not lane.stalled:
            self._cursors.advance(place, message.id)
        lane.moved.set()
        if event and place.thread and not event.sender.is_bot:
            # Talk that the hub ignored would be answered if it were read again once the thread has a session.
            await self.retrying(partial(self._cursors.save, place))
