"""Sends, edits, deletes and finds the bot's messages."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Final

import discord

from adapters.discord.errors import DELETED, FORBIDDEN, GONE, Code, DiscordRefusal, calling
from adapters.discord.events import WRITTEN, without_mention
from adapters.discord.payloads import content, edited_message, new_message, silent_message
from adapters.discord.places import PAGE_SIZE, DiscordPlace, fetch_message, page_after
from hub.api import Address, Clock, Document, MessageGone, Post, Undeliverable

MAX_NONCE_LENGTH = 25
MAX_REPOSTS = 5
MAX_THREAD_NAME_LENGTH = 50
"""Half of Discord's limit, so that it holds in any unit."""
UNNAMED_THREAD = "Nightdesk"
ARCHIVE_MINUTES: Final = 1440
MAX_FIND_PAGES = 10
CLOCK_SKEW = timedelta(seconds=30)

_NO_THREAD = FORBIDDEN | {Code.UNKNOWN_CHANNEL}
_FROZEN = {Code.TOO_MANY_OLD_EDITS, Code.THREAD_ARCHIVED, Code.THREAD_LOCKED}


class Poster:
    """A message's id is Discord's own, or `CHANNEL-ID` for a reply that stands in for a thread."""

    def __init__(self, client: discord.Client, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self.deleted_threads: set[int] = set()
        """Discord's errors do not tell these from threads that are yet to be started."""

    async def send(self, post: Post) -> str:
        place = DiscordPlace.at(post.address)
        if not place.thread:
            return await self._create(post, place.chat, post.reply_to)
        if place.thread in self.deleted_threads:
            raise Undeliverable(DELETED)
        root = discord.utils.get(self._client.cached_messages, id=place.thread, channel__id=place.chat)
        if not root or self._client.get_channel(place.thread):
            try:
                return await self._create(post, place.thread, post.reply_to)
            except DiscordRefusal as refusal:
                if refusal.code not in _NO_THREAD:
                    raise
        root = root or await fetch_message(self._client, self._clock, place.chat, place.id)
        return await self._send_in_new_thread(post, place, root)

    async def quote(self, address: Address, document: Document, nonce: str) -> str:
        """Posts it silently, which also keeps `find` from taking it for one of the hub's posts."""
        async with calling(self._clock):
            message = silent_message(Post(nonce, address, document))
            return str((await self._client.http.send_message(DiscordPlace.at(address).id, params=message))["id"])

    async def start_thread(self, address: Address, subject: str) -> None:
        place = DiscordPlace.at(address)
        try:
            async with calling(self._clock):
                await self._client.http.start_thread_with_message(
                    place.chat, place.id, name=_thread_name(subject), auto_archive_duration=ARCHIVE_MINUTES
                )
        except DiscordRefusal as refusal:
            if refusal.code != Code.THREAD_EXISTS:
                raise

    async def edit(self, post: Post, message_id: str) -> None:
        channel_id, bare_id = _locate(post.address, message_id)
        try:
            try:
                await self._edit(post, channel_id, bare_id)
            except DiscordRefusal as refusal:
                if refusal.code != Code.THREAD_ARCHIVED:
                    raise
                with suppress(DiscordRefusal):
                    async with calling(self._clock):
                        await self._client.http.edit_channel(channel_id, archived=False)
                await self._edit(post, channel_id, bare_id)
        except DiscordRefusal as refusal:
            if refusal.code in GONE | _FROZEN:
                raise MessageGone(str(refusal)) from refusal
            raise

    async def delete(self, address: Address, message_id: str) -> None:
        try:
            async with calling(self._clock):
                await self._client.http.delete_message(*_locate(address, message_id))
        except DiscordRefusal as refusal:
            if refusal.code not in GONE:
                raise

    async def find(self, post: Post, since: datetime, known: Collection[str]) -> str | None:
        """History has no nonces, so the post is the bot's one message there that the hub cannot account for."""
        place = DiscordPlace.at(post.address)
        for channel_id in dict.fromkeys((place.id, place.chat)):
            replied_to = post.reply_to if channel_id == place.id else post.address.thread
            for message in await self._own_messages(channel_id, since - CLOCK_SKEW):
                found = _message_id(place, channel_id, message.id)
                reference = str(message.reference.message_id) if message.reference else None
                if found not in known and reference == replied_to and _may_be(message, post, since):
                    return found
        return None

    async def _send_in_new_thread(self, post: Post, place: DiscordPlace, root: discord.Message | None) -> str:
        try:
            await self.start_thread(post.address, without_mention(self._client, root.content) if root else "")
        except DiscordRefusal:
            # With no root in the channel this may have been a private thread, whose answers must stay out of it.
            if not root:
                raise
        else:
            try:
                return await self._create(post, place.id, post.reply_to)
            except DiscordRefusal as refusal:
                if not root or refusal.code not in _NO_THREAD:
                    raise
        return await self._create(post, place.chat, post.address.thread)

    async def _create(self, post: Post, channel_id: int, reply_to: str | None) -> str:
        nonce = post.key
        for _ in range(MAX_REPOSTS):
            try:
                async with calling(self._clock):
                    sent = await self._client.http.send_message(channel_id, params=new_message(post, nonce, reply_to))
            except DiscordRefusal as refusal:
                if refusal.code != Code.UNKNOWN_MESSAGE:
                    raise
                # The nonce belongs to a deleted message. Its successor is derived, so that a repeat is still safe.
                nonce = hashlib.sha256(nonce.encode()).hexdigest()[:MAX_NONCE_LENGTH]
                continue
            message_id = _message_id(DiscordPlace.at(post.address), int(sent["channel_id"]), int(sent["id"]))
            # A repeated nonce returns the first message, with the text that it had then.
            shown = sent["content"].strip(), bool(sent.get("components"))
            if not post.upload and shown != (content(post).strip(), bool(post.buttons)):
                await self.edit(post, message_id)
            return message_id
        raise Undeliverable(f"The message was deleted {MAX_REPOSTS} times, so it is not posted again.")

    async def _edit(self, post: Post, channel_id: int, message_id: int) -> None:
        async with calling(self._clock):
            await self._client.http.edit_message(channel_id, message_id, params=edited_message(post))

    async def _own_messages(self, channel_id: int, since: datetime) -> list[discord.Message]:
        own: list[discord.Message] = []
        after = discord.utils.time_snowflake(since)
        with suppress(DiscordRefusal):
            for _ in range(MAX_FIND_PAGES):
                page = await page_after(self._client, self._clock, channel_id, after)
                own += [message for message in page if message.author == self._client.user and message.type in WRITTEN]
                if len(page) < PAGE_SIZE:
                    break
                after = page[-1].id
        return own


def _may_be(message: discord.Message, post: Post, since: datetime) -> bool:
    """A message that seems older than the send counts only if it is the same, as this machine's clock may be fast."""
    if bool(message.attachments) != bool(post.upload) or message.flags.silent:
        return False
    if message.id >= discord.utils.time_snowflake(since):
        return True
    if post.upload:
        return (message.attachments[0].filename, message.attachments[0].size) == (
            post.upload.name,
            len(post.upload.data),
        )
    return message.content == content(post).strip()


def _message_id(place: DiscordPlace, channel_id: int, message_id: int) -> str:
    return str(message_id) if channel_id == place.id else f"{channel_id}-{message_id}"


def _locate(address: Address, message_id: str) -> tuple[int, int]:
    channel_id, _, bare_id = message_id.rpartition("-")
    return int(channel_id or DiscordPlace.at(address).id), int(bare_id)


def _thread_name(text: str) -> str:
    name = " ".join(text.split())
    if len(name) > MAX_THREAD_NAME_LENGTH:
        return name[: MAX_THREAD_NAME_LENGTH - 1].rstrip() + "…"
    return name or UNNAMED_THREAD
