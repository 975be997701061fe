"""Chooses the places whose history is read when a gateway session begins."""

import asyncio
import logging
from collections.abc import Iterable
from functools import partial

import discord

from adapters.discord.cursors import DiscordCursors
from adapters.discord.errors import calling
from adapters.discord.lanes import HISTORY_TRIES, ChannelQueues, Lane
from adapters.discord.places import PAGE_SIZE, DiscordPlace
from hub.api import ChannelHost

MAX_KNOWN_THREADS = 500
READERS = 3
"""Few enough to leave room for answers under Discord's 50 calls a second."""
MAX_TURN_SECONDS = 2
"""After this long a slow place goes on by itself, and the next one starts."""

log = logging.getLogger(__name__)


class CatchUp:
    def __init__(
        self, client: discord.Client, host: ChannelHost, cursors: DiscordCursors, lanes: ChannelQueues
    ) -> None:
        self._client = client
        self._host = host
        self._cursors = cursors
        self._lanes = lanes
        self._readers = asyncio.Semaphore(READERS)
        self._guilds: set[int] = set()

    def begin(self) -> None:
        """Direct chats need not wait for any server's details."""
        self._guilds.clear()
        self._lanes.mark_gap()
        self._cursors.trim()
        self._read(place for place in self._cursors.places() if place.direct)

    async def guild(self, guild: discord.Guild) -> None:
        self._guilds.add(guild.id)
        self._cursors.meet(guild)
        rooms = [DiscordPlace(room.id) for room in guild.channels if isinstance(room, discord.abc.Messageable)]
        rooms.sort(key=self._lanes.position, reverse=True)
        self._read([*rooms, *map(DiscordPlace.of, guild.threads)])
        await self._lanes.retrying(self._cursors.save)
        known = await self._known()
        self._read(place for place in known if guild.get_channel(place.chat) and not self._lanes.has(place))
        for room in guild.channels:
            if isinstance(room, discord.TextChannel | discord.ForumChannel):
                async with self._readers:
                    self._read(await self._archived_unseen(room))

    async def leftovers(self) -> None:
        """Known places that no server lists. Reading a deleted one drops its cursor."""
        for guild in self._client.guilds:
            # The SDK does not announce a server that arrives just as its wait for them ends.
            if not guild.unavailable and guild.id not in self._guilds:
                await self.guild(guild)
        if not any(guild.unavailable for guild in self._client.guilds):
            self._read(place for place in await self._known() if not self._lanes.has(place))

    async def _known(self) -> list[DiscordPlace]:
        """A new thread may have a session before it has a cursor."""
        sessions = await self._lanes.retrying(self._host.conversations)
        places = [
            DiscordPlace(int(address.chat), int(address.thread))
            for address in sessions
            if address.thread and address.thread.isdecimal() and address.chat.isdecimal()
        ] + self._cursors.places()
        threads = list(dict.fromkeys(place for place in places if place.thread))
        return [place for place in places if not place.thread] + threads[:MAX_KNOWN_THREADS]

    async def _archived_unseen(self, room: discord.TextChannel | discord.ForumChannel) -> list[DiscordPlace]:
        """Threads that were begun, and archived again, while the hub was away."""
        try:
            threads = await self._lanes.retrying(partial(self._archived, room), HISTORY_TRIES)
        except Exception as error:
            log.debug("%s: the archived threads of channel %s are not listed. %s", self._host.name, room.id, error)
            return []
        return [
            place
            for thread in threads
            if not self._cursors.knows(place := DiscordPlace.of(thread))
            and not self._lanes.has(place)
            and discord.utils.time_snowflake(thread.archive_timestamp) >= self._lanes.position(place)
        ]

    async def _archived(self, room: discord.TextChannel | discord.ForumChannel) -> list[discord.Thread]:
        async with calling(self._host.clock):
            return [thread async for thread in room.archived_threads(limit=PAGE_SIZE)]

    def _read(self, places: Iterable[DiscordPlace]) -> None:
        for place in places:
            lane = self._lanes.lane(place)
            lane.behind = lane.expected = True
            self._lanes.spawn(self._take_turn(lane))

    async def _take_turn(self, lane: Lane) -> None:
        """A live message does not wait for this: it wakes its lane at once."""
        async with self._readers:
            if lane.behind:
                done = asyncio.Event()
                self._lanes.wake(lane).add_done_callback(lambda _: done.set())
                await self._host.clock.wait(done, MAX_TURN_SECONDS)
