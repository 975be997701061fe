"""How far each place has been read."""

import asyncio
from collections.abc import Mapping

import discord

from adapters.discord.places import DiscordPlace
from hub.api import ChannelHost

MAX_THREAD_CURSORS = 1000
_FORGOTTEN = "forgotten/threads"


class DiscordCursors:
    """Message ids, stored as `direct/ID`, `chat/ID` and `thread/CHAT/ID`.

    A place with no cursor is read from `guild/ID`, the moment at which the hub first saw its server. A stored cursor
    may lag, as the hub ignores a message that it already has. It must never lead.
    """

    def __init__(self, host: ChannelHost, stored: Mapping[str, str]) -> None:
        self._host = host
        self._ids = {name: int(value) for name, value in stored.items() if "/" in name}
        self._unsaved: set[str] = set()
        self._saving = asyncio.Lock()

    def places(self) -> list[DiscordPlace]:
        """The most recently active first."""
        names = sorted(self._ids, key=self._ids.__getitem__, reverse=True)
        return [place for name in names if (place := _place(name))]

    def knows(self, place: DiscordPlace) -> bool:
        return _name(place) in self._ids

    def has_passed(self, place: DiscordPlace, message_id: int) -> bool:
        return self._ids.get(_name(place), 0) >= message_id

    def position(self, place: DiscordPlace, guild_id: int | None) -> int:
        if self.knows(place):
            return self._ids[_name(place)]
        met = self._ids.get(f"guild/{guild_id}") or max(self._meetings().values(), default=self.now())
        return max(met, self._ids.get(_FORGOTTEN, 0)) if place.thread else met

    def now(self) -> int:
        return discord.utils.time_snowflake(self._host.clock.now())

    def advance(self, place: DiscordPlace, message_id: int) -> None:
        if not self.has_passed(place, message_id):
            self._set(_name(place), message_id)

    def forget(self, place: DiscordPlace) -> None:
        if self.knows(place):
            self._set(_name(place), None)

    def meet(self, guild: discord.Guild) -> None:
        if f"guild/{guild.id}" not in self._ids:
            # If this machine's clock is slow, a message that already exists is the better guide to the time.
            latest = [channel.last_message_id or 0 for channel in guild.text_channels]
            self._set(f"guild/{guild.id}", max([self.now(), *latest]))

    def leave(self, guild: discord.Guild) -> None:
        """If the bot is invited back, what was said meanwhile is not for it."""
        for place in self.places():
            if guild.get_channel(place.chat):
                self.forget(place)
        self._set(f"guild/{guild.id}", None)

    async def correct_meetings(self, live_id: int) -> None:
        """A live message that seems older than a first meeting shows that this machine's clock is fast."""
        if late := [name for name, met in self._meetings().items() if met >= live_id]:
            for name in late:
                self._set(name, live_id - 1)
            await self.save()

    def trim(self) -> None:
        """Drops the stalest threads' cursors, and sees to it that what they had read is never read again."""
        for place in [place for place in self.places() if place.thread][MAX_THREAD_CURSORS:]:
            self._set(_FORGOTTEN, max(self._ids.get(_FORGOTTEN, 0), self._ids[_name(place)]))
            self.forget(place)

    async def save(self, only: DiscordPlace | None = None) -> None:
        async with self._saving:
            # Sorted, so that the mark for forgotten threads is stored before their cursors go.
            for name in sorted(self._unsaved & {_name(only)} if only else self._unsaved):
                value = self._ids.get(name)
                await self._host.save_cursor(name, None if value is None else str(value))
                if self._ids.get(name) == value:
                    self._unsaved.discard(name)

    def _meetings(self) -> dict[str, int]:
        return {name: met for name, met in self._ids.items() if name.startswith("guild/")}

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
