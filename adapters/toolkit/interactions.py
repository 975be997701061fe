"""Stores slash commands and clicks.

A platform wants these acknowledged within three seconds, and never resends them.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hub.api import Clock, RateLimited, Undeliverable, retry

ACKNOWLEDGE_SECONDS = 1.5
"""This is half of the platforms' deadline. The other half is left for the network."""
CLOSE_SECONDS = 2
REMEMBERED_KEYS = 1000
RATE_LIMIT_SECONDS = 60
BUSY = "The hub is busy, and will handle this in a moment. It will tell you if that fails."
NOT_STORED = "The hub could not store that, so nothing was done. Try again. Its log has the cause."
STOPPED = "The hub stopped, and may not have stored that. If nothing happens, try again."

log = logging.getLogger(__name__)
StoreCall = Callable[[], Awaitable[None]]
Notify = Callable[[str], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class InteractionResult:
    """Says whether a command or click was stored, failed, or is still being stored."""

    problem: str | None = None
    """What went wrong, in words for the person."""
    pending: bool = False

    @property
    def notice(self) -> str | None:
        return BUSY if self.pending else self.problem


class InteractionRunner:
    """Stores commands and clicks in background tasks, so that each can be acknowledged before its deadline."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._stores: dict[str, asyncio.Task[InteractionResult]] = {}
        self._watchers: set[asyncio.Task[None]] = set()

    async def run(self, key: str, store: StoreCall, notify: Notify) -> InteractionResult:
        """Starts `store`, once for each key, and returns in time to acknowledge.

        If `store` is not done by then it keeps running, and if it later fails, `notify` gets the reason.
        """
        task = self._stores.get(key)
        if not task or (task.done() and _result_of(task).problem):
            task = asyncio.create_task(self._store_and_report(store))
            self._stores[key] = task
        if len(self._stores) > REMEMBERED_KEYS:
            self._stores = {key: task for key, task in self._stores.items() if not task.done()}
        await self._wait([task], ACKNOWLEDGE_SECONDS)
        if task.done():
            return _result_of(task)
        watcher = asyncio.create_task(_notify_on_failure(task, notify))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)
        return InteractionResult(pending=True)

    async def close(self) -> None:
        """Cancels what is still being stored, and tells the people who were asked to wait."""
        for store in self._stores.values():
            store.cancel()
        try:
            await self._wait(self._watchers, CLOSE_SECONDS)
        finally:
            for watcher in self._watchers:
                watcher.cancel()
        await asyncio.gather(*self._stores.values(), *self._watchers, return_exceptions=True)

    async def _store_and_report(self, store: StoreCall) -> InteractionResult:
        try:
            await self._store_with_retries(store)
        except Undeliverable as refusal:
            return InteractionResult(str(refusal))
        except Exception as error:
            log.warning("A command or a click was not stored: %s", error)
            return InteractionResult(NOT_STORED)
        return InteractionResult()

    async def _store_with_retries(self, store: StoreCall) -> None:
        """Retries after rate limits.

        Storing a question starts with a post, which competes with the answers in its chat.
        """
        deadline = self._clock.monotonic() + RATE_LIMIT_SECONDS

        async def sleep_unless_too_long(seconds: float) -> None:
            if self._clock.monotonic() + seconds > deadline:
                raise RateLimited(seconds)
            await self._clock.sleep(seconds)

        await retry(store, sleep_unless_too_long, on=RateLimited)

    async def _wait(self, tasks: Collection[asyncio.Task[Any]], seconds: float) -> None:
        if tasks:
            with suppress(TimeoutError):
                async with self._clock.timeout(seconds):
                    await asyncio.wait(tasks)


def _result_of(task: asyncio.Task[InteractionResult]) -> InteractionResult:
    return InteractionResult(STOPPED) if task.cancelled() else task.result()


async def _notify_on_failure(task: asyncio.Task[InteractionResult], notify: Notify) -> None:
    await asyncio.wait([task])
    if problem := _result_of(task).problem:
        try:
            await notify(problem)
        except Exception as error:
            log.warning("Someone could not be told that their command or click failed: %s", type(error).__name__)
