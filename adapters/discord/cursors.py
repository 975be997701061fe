"""How far each place has been read."""

import asyncio
from collections.abc import Mapping

import discord

from adapters.discord.places import DiscordPlace
from hub.api import ChannelHost

MAX_THREAD_CURSORS = 1000
_FORGOTTEN_THREADS = "forgotten/threads"


class DiscordCursors:
    """Remembers the last message read in each place, under the names `direct/ID`, `chat/ID` and `thread/CHAT/ID`.

    A place with no cursor is read from `guild/ID`, the time at which the hub first saw its server. A stored cursor may
    be behind, as the hub ignores a message that it already has. It must never be ahead.
    """

    def __init__(self, host: ChannelHost, stored: Mapping[str, str]) -> None:
        self._host = host
        self._ids = {name: int(value) for name, value in stored.items() if "/" in name}
        self._unsaved: set[str] = set()
        self._saving = asyncio.Lock()

    def places(self) -> list[DiscordPlace]:
        """Returns the places that have a cursor, the most recently active first."""
        names = sorted(self._ids, key=self._ids.__getitem__, reverse=True)
        places = [_place(name) for name in names]
        return [place for place in places if place]

    def knows(self, place: DiscordPlace) -> bool:
        return _name(place) in self._ids

    def has_passed(self, place: DiscordPlace, message_id: int) -> bool:
        return self._ids.get(_name(place), 0) >= message_id

    def position(self, place: DiscordPlace, guild_id: int | None) -> int:
        """Returns the id after which the place's history must be read."""
        if self.knows(place):
            return self._ids[_name(place)]
        joined = self._ids.get(f"guild/{guild_id}") or max(self._join_times().values(), default=self.now())
        return max(joined, self._ids.get(_FORGOTTEN_THREADS, 0)) if place.thread else joined

    def now(self) -> int:
        """Returns the present time as a Discord id. Ids grow with time, so the two can be compared."""
        return discord.utils.time_snowflake(self._host.clock.now())

    def advance(self, place: DiscordPlace, message_id: int) -> None:
        if not self.has_passed(place, message_id):
            self._set(_name(place), message_id)

    def forget(self, place: DiscordPlace) -> None:
        if self.knows(place):
            self._set(_name(place), None)

    def record_join(self, guild: discord.Guild) -> None:
        """Notes when the hub first saw the server. Nothing older is ever read."""
        if f"guild/{guild.id}" not in self._ids:
            # If this machine's clock is slow, a message that already exists is the better guide to the time.
            latest = [channel.last_message_id or 0 for channel in guild.text_channels]
            self._set(f"guild/{guild.id}", max([self.now(), *latest]))

    def leave(self, guild: discord.Guild) -> None:
        """Forgets the server, so that a bot that is invited back does not answer what was said meanwhile."""
        for place in self.places():
            if guild.get_channel(place.chat):
                self.forget(place)
        self._set(f"guild/{guild.id}", None)

    async def correct_join_times(self, live_id: int) -> None:
        """Moves back any join time that is later than a live message. That happens if this machine's clock is fast."""
        late = [name for name, joined in self._join_times().items() if joined >= live_id]
        if late:
            for name in late:
                self._set(name, live_id - 1)
            await self.save()

    def trim(self) -> None:
        """Drops the cursors of the least active threads.

        One shared cursor keeps their old messages from being read again.
        """
        threads = [place for place in self.places() if place.thread]
        for place in threads[MAX_THREAD_CURSORS:]:
            self._set(_FORGOTTEN_THREADS, max(self._ids.get(_FORGOTTEN_THREADS, 0), self._ids[_name(place)]))
            self.forget(place)

    async def save(self, only: DiscordPlace | None = None) -> None:
        async with self._saving:
            names = self._unsaved & {_name(only)} if only else self._unsaved
            # Sorting stores the position of the forgotten threads before their own cursors are deleted.
            for name in sorted(names):
                value = self._ids.get(name)
                await self._host.save_cursor(name, None if value is None else str(value))
                if self._ids.get(name) == value:
                    self._unsaved.discard(name)

    def _join_times(self) -> dict[str, int]:
        return {name: joined for name, joined in self._ids.items() if name.startswith("guild/")}

    def _set(self, name: str, value: int | None) -> None:
        if value is None:
            self._ids.pop(name, None)
        else:
            self._ids[name] = value
        self._unsaved.add(name)


def _name(place: DiscordPlace) -> str:
    if place.thread:
        return f"thread/{place.chat}/{place.thread}"
    return f"{'direct' if place.direct else 'chat'}/{place.chat}"


def _place(name: str) -> DiscordPlace | None:
    match name.split("/"):
        case ["thread", chat, thread]:
            return DiscordPlace(int(chat), int(thread))
        case ["direct" | "chat" as kind, chat]:
            return DiscordPlace(int(chat), direct=kind == "direct")
    return None
