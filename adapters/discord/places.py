"""The Discord channels that hold messages, and their history."""

from dataclasses import dataclass

import discord

from adapters.discord.errors import calling
from hub.api import Clock

PAGE_SIZE = 100


@dataclass(frozen=True, slots=True)
class Place:
    """A direct chat, a server's channel, or a thread in one."""

    chat: int
    thread: int | None = None
    direct: bool = False

    @classmethod
    def of(cls, channel: discord.abc.Snowflake) -> "Place":
        if isinstance(channel, discord.Thread):
            return cls(channel.parent_id, channel.id)
        return cls(channel.id, direct=isinstance(channel, discord.DMChannel))

    @property
    def id(self) -> int:
        return self.thread or self.chat


async def page_after(client: discord.Client, clock: Clock, channel_id: int, after: int) -> list[discord.Message]:
    """The messages that follow that id, oldest first."""
    history = client.get_partial_messageable(channel_id).history(limit=PAGE_SIZE, after=discord.Object(after))
    async with calling(clock):
        return sorted([message async for message in history], key=lambda message: message.id)
