"""Reading a chat or a thread back from Slack."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from decimal import Decimal
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.errors import translated
from adapters.slack.inbound import Json
from hub.api import Address, ChannelError, Clock, RateLimited, Undeliverable, retry

PAGE_SIZE = 200
MAX_PAGES = 25
CALLS_AT_ONCE = 4
RETRY_PAUSES = (1, 2)
PAGE_PATIENCE = 180

log = logging.getLogger(__name__)


class SlackHistory:
    """A chat gives its top-level messages, and a thread its root and replies."""

    def __init__(self, client: AsyncWebClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(CALLS_AT_ONCE))
        self._paused_until: defaultdict[str, float] = defaultdict(float)

    async def read(self, address: Address, oldest: Decimal | None) -> list[Json]:
        """Tries each page once."""
        return await _all_pages(self._page, address, oldest)

    async def read_patiently(self, address: Address, oldest: Decimal) -> list[Json]:
        """Waits out rate limits and short failures."""
        return await _all_pages(self._page_patiently, address, oldest)

    async def _page(self, address: Address, query: dict[str, Any]) -> Json:
        with translated():
            page: Any = await self._client.api_call(_method(address), http_verb="GET", params=query)
        return {"messages": page.get("messages") or [], **(page.get("response_metadata") or {})}

    async def _page_patiently(self, address: Address, query: dict[str, Any]) -> Json:
        give_up = self._clock.monotonic() + PAGE_PATIENCE
        return await retry(
            lambda: self._page_within_rate_limit(address, query, give_up),
            self._clock.sleep,
            on=ChannelError,
            unless=Undeliverable,
            tries=len(RETRY_PAUSES) + 1,
            pause=lambda failures: RETRY_PAUSES[failures - 1],
        )

    async def _page_within_rate_limit(self, address: Address, query: dict[str, Any], give_up: float) -> Json:
        """A rate limit that one call meets pauses all the calls of the same method."""
        method = _method(address)
        while True:
            try:
                async with self._slots[method]:
                    while (pause := self._paused_until[method] - self._clock.monotonic()) > 0:
                        if self._paused_until[method] > give_up:
                            raise ChannelError("Slack's rate limit on reading history lasts too long.")
                        await self._clock.sleep(pause)
                    return await self._page(address, query)
            except RateLimited as limit:
                self._paused_until[method] = self._clock.monotonic() + max(1, limit.seconds)


def _method(address: Address) -> str:
    return "conversations.history" if address.thread is None else "conversations.replies"


async def _all_pages(
    fetch: Callable[[Address, dict[str, Any]], Awaitable[Json]], address: Address, oldest: Decimal | None
) -> list[Json]:
    query = {"channel": address.chat, "ts": address.thread, "limit": PAGE_SIZE, "include_all_metadata": True}
    query["oldest"] = None if oldest is None else f"{oldest:f}"
    messages: list[Json] = []
    for _ in range(MAX_PAGES):
        page = await fetch(address, {name: value for name, value in query.items() if value is not None})
        messages += page["messages"]
        if not page.get("next_cursor"):
            return messages
        query["cursor"] = page["next_cursor"]
    log.warning("%s has over %d pages of history to read. The rest is skipped.", address, MAX_PAGES)
    return messages
