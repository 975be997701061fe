"""Sending, editing, deleting and finding the bot's messages."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.content import content
from adapters.slack.errors import translated
from adapters.slack.history import SlackHistory
from adapters.slack.inbound import TIMESTAMP, Identity, Json
from hub.api import Address, Clock, MessageGone, Post, Undeliverable, Upload

EVENT_TYPE = "nightdesk_post"
CLOCK_SKEW = 300
SHARE_DELAY = 5
"""How long after its upload a file may take to appear in the chat."""


class Posts:
    """A message's id is its `ts`. A file's is the file id, since its message does not exist yet when `send` ends."""

    def __init__(self, client: AsyncWebClient, history: SlackHistory, clock: Clock) -> None:
        self._client = client
        self._history = history
        self._clock = clock

    async def send(self, post: Post) -> str:
        chat = post.address.chat
        thread = post.address.thread
        with translated():
            if upload := post.upload:
                shared = await self._client.files_upload_v2(
                    channel=chat, thread_ts=thread, filename=upload.name, file=upload.data
                )
                return str(shared["files"][0]["id"])
            sent = await self._client.chat_postMessage(
                channel=chat,
                thread_ts=thread,
                metadata={"event_type": EVENT_TYPE, "event_payload": {"key": post.key}},
                unfurl_links=False,
                unfurl_media=False,
                **{name: value for name, value in content(post).items() if value},
            )
        return str(sent["ts"])

    async def edit(self, post: Post, message_id: str) -> None:
        if not post.upload:
            with translated():
                await self._client.chat_update(channel=post.address.chat, ts=message_id, **content(post))

    async def delete(self, address: Address, message_id: str) -> None:
        with suppress(MessageGone), translated():
            if TIMESTAMP.fullmatch(message_id):
                await self._client.chat_delete(channel=address.chat, ts=message_id)
            else:
                await self._client.files_delete(file=message_id)

    async def find(self, bot: Identity, post: Post, since: datetime, known: Collection[str]) -> str | None:
        earliest = Decimal(int(since.timestamp()) - CLOCK_SKEW)
        if not post.upload:
            # Slack's own times bound the search where there are any, so that a wrong clock cannot hide the post.
            times = [Decimal(other) for other in known if TIMESTAMP.fullmatch(other)]
            own = await self._own(bot, post.address, min(earliest, *times) if times else None)
            return next((entry["ts"] for entry in own if _key(entry) == post.key), None)
        found = _file_id(await self._own(bot, post.address, earliest), post.upload, known)
        if not found:
            await self._clock.sleep(SHARE_DELAY)
            found = _file_id(await self._own(bot, post.address, earliest), post.upload, known)
        return found

    async def _own(self, bot: Identity, address: Address, oldest: Decimal | None) -> list[Json]:
        try:
            return [entry for entry in await self._history.read(address, oldest) if bot.wrote(entry)]
        except Undeliverable:
            # Where the bot may write but not read, a repeat is better than a loss.
            return []


def _key(entry: Json) -> object:
    return ((entry.get("metadata") or {}).get("event_payload") or {}).get("key")


def _file_id(entries: list[Json], upload: Upload, known: Collection[str]) -> str | None:
    """A file can carry no key, so its title and size stand in for one."""
    for file in (file for entry in entries for file in entry.get("files", ())):
        named = upload.name in (file.get("title"), file.get("name"))
        if named and file.get("size", len(upload.data)) == len(upload.data) and file["id"] not in known:
            return str(file["id"])
    return None
