"""Sends, edits, deletes and finds the bot's messages."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

import discord

from adapters.discord.errors import DELETED, FORBIDDEN, GONE, DiscordErrorCode, DiscordRefusal, api_call
from adapters.discord.events import USER_MESSAGE_TYPES, without_mention
from adapters.discord.payloads import content, message_body, silent_message_body
from adapters.discord.places import PAGE_SIZE, DiscordPlace, fetch_message, page_after
from adapters.discord.sdk_internals import RawApi
from hub.api import Address, Clock, Document, MessageGone, Post, Undeliverable

MAX_NONCE_LENGTH = 25
MAX_REPOSTS = 5
MAX_THREAD_NAME_LENGTH = 50
"""This is half of Discord's limit, so a name fits however Discord counts its characters."""
UNNAMED_THREAD = "Nightdesk"
MAX_FIND_PAGES = 10
CLOCK_SKEW = timedelta(seconds=30)

_NO_THREAD = FORBIDDEN | {DiscordErrorCode.UNKNOWN_CHANNEL}
_NOT_EDITABLE = {DiscordErrorCode.TOO_MANY_OLD_EDITS, DiscordErrorCode.THREAD_ARCHIVED, DiscordErrorCode.THREAD_LOCKED}


class DiscordPoster:
    """Sends, edits, deletes and finds the bot's messages.

    A message's id is Discord's own, or `CHANNEL-ID` for a reply that stands in for a thread.
    """

    def __init__(self, client: discord.Client, clock: Clock) -> None:
        self._client = client
        self._api = RawApi(client)
        self._clock = clock
        self.deleted_threads: set[int] = set()
        """These are remembered because Discord gives the same error for a thread that is not started yet."""

    async def send(self, post: Post) -> str:
        """Posts in the address's chat or thread. It starts the thread if that does not exist yet."""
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
        """Posts the document without a notification.

        That flag also keeps `find` from mistaking it for a post of the hub's.
        """
        body = silent_message_body(Post(nonce, address, document))
        async with api_call(self._clock):
            sent = await self._api.send_message(DiscordPlace.at(address).id, body, nonce)
        return str(sent["id"])

    async def start_thread(self, address: Address, subject: str) -> None:
        place = DiscordPlace.at(address)
        try:
            async with api_call(self._clock):
                await self._api.start_thread(place.chat, place.id, _thread_name(subject))
        except DiscordRefusal as refusal:
            if refusal.code != DiscordErrorCode.THREAD_EXISTS:
                raise

    async def edit(self, post: Post, message_id: str) -> None:
        channel_id, bare_id = _locate(post.address, message_id)
        try:
            try:
                await self._edit(post, channel_id, bare_id)
            except DiscordRefusal as refusal:
                if refusal.code != DiscordErrorCode.THREAD_ARCHIVED:
                    raise
                with suppress(DiscordRefusal):
                    async with api_call(self._clock):
                        await self._api.unarchive_thread(channel_id)
                await self._edit(post, channel_id, bare_id)
        except DiscordRefusal as refusal:
            if refusal.code in GONE | _NOT_EDITABLE:
                raise MessageGone(str(refusal)) from refusal
            raise

    async def delete(self, address: Address, message_id: str) -> None:
        try:
            async with api_call(self._clock):
                await self._api.delete_message(*_locate(address, message_id))
        except DiscordRefusal as refusal:
            if refusal.code not in GONE:
                raise

    async def find(self, post: Post, since: datetime, known: Collection[str]) -> str | None:
        """Looks for a message of the bot's that the hub does not know.

        History has no nonces, so the key cannot be used.
        """
        place = DiscordPlace.at(post.address)
        for channel_id in dict.fromkeys((place.id, place.chat)):
            replied_to = post.reply_to if channel_id == place.id else post.address.thread
            for message in await self._own_messages(channel_id, since - CLOCK_SKEW):
                found = _message_id(place, channel_id, message.id)
                reference = str(message.reference.message_id) if message.reference else None
                if found not in known and reference == replied_to and _could_be_post(message, post, since):
                    return found
        return None

    async def _send_in_new_thread(self, post: Post, place: DiscordPlace, root: discord.Message | None) -> str:
        """Starts the thread and posts in it. If the bot may not, it replies to the first message instead."""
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
        """Sends the post with its key as the nonce, so that Discord does not post a retry twice."""
        nonce = post.key
        for _ in range(MAX_REPOSTS):
            try:
                async with api_call(self._clock):
                    if post.upload:
                        sent = await self._api.send_file(channel_id, post.upload, nonce, reply_to)
                    else:
                        sent = await self._api.send_message(channel_id, message_body(post), nonce, reply_to)
            except DiscordRefusal as refusal:
                if refusal.code != DiscordErrorCode.UNKNOWN_MESSAGE:
                    raise
                # The nonce belongs to a deleted message. The next is derived from it, so a retry is still safe.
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
        async with api_call(self._clock):
            await self._api.edit_message(channel_id, message_id, message_body(post))

    async def _own_messages(self, channel_id: int, since: datetime) -> list[discord.Message]:
        own: list[discord.Message] = []
        after = discord.utils.time_snowflake(since)
        with suppress(DiscordRefusal):
            for _ in range(MAX_FIND_PAGES):
                page = await page_after(self._client, self._clock, channel_id, after)
                own += [
                    message
                    for message in page
                    if message.author == self._client.user and message.type in USER_MESSAGE_TYPES
                ]
                if len(page) < PAGE_SIZE:
                    break
                after = page[-1].id
        return own


def _could_be_post(message: discord.Message, post: Post, since: datetime) -> bool:
    """Says whether the message may be the post that was sent at `since`.

    A message that seems older counts only if its content is the same, because this machine's clock may be fast.
    """
    if bool(message.attachments) != bool(post.upload) or message.flags.silent:
        return False
    if message.id >= discord.utils.time_snowflake(since):
        return True
    if post.upload:
        file = message.attachments[0]
        return file.filename == post.upload.name and file.size == len(post.upload.data)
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
