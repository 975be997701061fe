"""Commands and clicks, which a platform wants acknowledged within three seconds and never sends again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hub.api import Clock, RateLimited, Undeliverable, retry

PATIENCE = 1.5
"""Half of the deadline. The rest is for the way here and back."""
CLOSE_SECONDS = 2
REMEMBERED_KEYS = 1000
RATE_LIMIT_SECONDS = 60
BUSY = "The hub is busy, and takes this up in a moment. It will tell you if it cannot."
NOT_STORED = "The hub could not store that, so nothing was done. Try again. Its log has the cause."
STOPPED = "The hub stopped, and may not have stored that. If nothing comes of it, try again."

log = logging.getLogger(__name__)
Step = Callable[[], Awaitable[None]]
Tell = Callable[[str], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class ActionResult:
    problem: str | None = None
    """In words for the person."""
    pending: bool = False

    @property
    def notice(self) -> str | None:
        return BUSY if self.pending else self.problem


class Errands:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._stores: dict[str, asyncio.Task[ActionResult]] = {}
        self._watchers: set[asyncio.Task[None]] = set()

    async def attempt(self, key: str, store: Step, tell: Tell) -> ActionResult:
        """Returns in time to acknowledge. A slower `store` goes on, and if it then fails, `tell` gets the reason."""
        task = self._stores.get(key)
        if not task or (task.done() and _outcome(task).problem):
            task = self._stores[key] = asyncio.create_task(self._guarded(store))
        if len(self._stores) > REMEMBERED_KEYS:
            self._stores = {key: task for key, task in self._stores.items() if not task.done()}
        await self._wait([task], PATIENCE)
        if task.done():
            return _outcome(task)
        self._watchers.add(watcher := asyncio.create_task(_watch(task, tell)))
        watcher.add_done_callback(self._watchers.discard)
        return ActionResult(pending=True)

    async def close(self) -> None:
        """Whoever was asked to wait is told that the wait is over."""
        for store in self._stores.values():
            store.cancel()
        try:
            await self._wait(self._watchers, CLOSE_SECONDS)
        finally:
            for watcher in self._watchers:
                watcher.cancel()
        await asyncio.gather(*self._stores.values(), *self._watchers, return_exceptions=True)

    async def _guarded(self, store: Step) -> ActionResult:
        try:
            await self._past_rate_limits(store)
        except Undeliverable as refusal:
            return ActionResult(str(refusal))
        except Exception as error:
            log.warning("A command or a click was not stored: %s", error)
            return ActionResult(NOT_STORED)
        return ActionResult()

    async def _past_rate_limits(self, store: Step) -> None:
        """A question begins with a post, which competes with the answers in its chat."""
        give_up = self._clock.monotonic() + RATE_LIMIT_SECONDS

        async def sleep_unless_too_long(seconds: float) -> None:
            if self._clock.monotonic() + seconds > give_up:
                raise RateLimited(seconds)
            await self._clock.sleep(seconds)

        await retry(store, sleep_unless_too_long, on=RateLimited)

    async def _wait(self, tasks: Collection[asyncio.Task[Any]], seconds: float) -> None:
        if tasks:
            with suppress(TimeoutError):
                async with self._clock.timeout(seconds):
                    await asyncio.wait(tasks)


def _outcome(task: asyncio.Task[ActionResult]) -> ActionResult:
    return ActionResult(STOPPED) if task.cancelled() else task.result()


async def _watch(task: asyncio.Task[ActionResult], tell: Tell) -> None:
    await asyncio.wait([task])
    if problem := _outcome(task).problem:
        try:
            await tell(problem)
        except Exception as error:
            log.warning("Someone could not be told that their command or click failed: %s", type(error).__name__)
