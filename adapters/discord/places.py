"""The Discord channels that hold messages, and their history."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

import discord

from adapters.discord.errors import DiscordRefusal, api_call
from hub.api import Address, Clock, Undeliverable

PAGE_SIZE = 100


@dataclass(frozen=True, slots=True)
class DiscordPlace:
    """Identifies a direct chat, a server's channel, or a thread in one."""

    chat: int
    thread: int | None = None
    direct: bool = False

    @classmethod
    def of(cls, channel: discord.abc.Snowflake) -> "DiscordPlace":
        if isinstance(channel, discord.Thread):
            return cls(channel.parent_id, channel.id)
        return cls(channel.id, direct=isinstance(channel, discord.DMChannel))

    @classmethod
    def at(cls, address: Address) -> "DiscordPlace":
        if not all(part.isdecimal() for part in (address.chat, address.thread or "0")):
            raise Undeliverable(f"{address} is not a Discord address. Use the ids that Copy Channel ID gives.")
        return cls(int(address.chat), int(address.thread) if address.thread else None)

    @property
    def id(self) -> int:
        return self.thread or self.chat


async def fetch_message(
    client: discord.Client, clock: Clock, channel_id: int, message_id: int
) -> discord.Message | None:
    with suppress(DiscordRefusal):
        async with api_call(clock):
            return await client.get_partial_messageable(channel_id).fetch_message(message_id)
    return None


async def page_after(client: discord.Client, clock: Clock, channel_id: int, after: int) -> list[discord.Message]:
    """Returns the page of messages that directly follows that id, oldest first."""
    channel = client.get_partial_messageable(channel_id)

    async def read(history: AsyncIterator[discord.Message]) -> list[discord.Message]:
        return sorted([message async for message in history if message.id > after], key=lambda message: message.id)

    async with api_call(clock):
        page = await read(channel.history(limit=PAGE_SIZE, after=discord.Object(after)))
        # A full page may be the newest part of a longer run, depending on the server. Look back to close any gap.
        while len(page) == PAGE_SIZE:
            earlier = await read(channel.history(limit=PAGE_SIZE, before=page[0]))
            if not earlier or earlier[-1].id >= page[0].id:
                break
            page = (earlier + page)[:PAGE_SIZE]
    return page
