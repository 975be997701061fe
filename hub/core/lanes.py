"""Work that goes in order for one key, and side by side for different keys."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from hub.core.clock import Clock, Timer
from hub.core.errors import NightdeskError
from hub.core.retries import back_off
from hub.core.tasks import Tasks

log = logging.getLogger(__name__)
KeyT = TypeVar("KeyT", bound=Hashable)


class Lanes(Generic[KeyT]):
    """Runs `drain(key)` after each `wake(key)`, never twice at once. The work itself waits in the database.

    A drain that raises is run again after a pause.
    """

    def __init__(self, name: str, drain: Callable[[KeyT], Awaitable[None]], clock: Clock) -> None:
        self._name = name
        self._drain = drain
        self._clock = clock
        self._tasks = Tasks()
        self._running: set[KeyT] = set()
        self._woken: set[KeyT] = set()
        self._timers: dict[KeyT, tuple[float, Timer]] = {}

    def busy(self, key: KeyT) -> bool:
        return key in self._running

    def wake(self, key: KeyT) -> None:
        self._cancel_timer(key)
        self._woken.add(key)
        if key not in self._running:
            self._running.add(key)
            self._tasks.start(self._run(key))

    def wake_later(self, key: KeyT, seconds: float) -> None:
        """Wakes the key after that long, unless a wake is already set for no later."""
        due = self._clock.monotonic() + seconds
        if key not in self._timers or due < self._timers[key][0]:
            self._cancel_timer(key)
            self._timers[key] = due, self._clock.call_later(seconds, lambda: self.wake(key))

    async def close(self) -> None:
        await self._tasks.close()
        for key in list(self._timers):
            self._cancel_timer(key)

    def _cancel_timer(self, key: KeyT) -> None:
        if key in self._timers:
            self._timers.pop(key)[1].cancel()

    async def _run(self, key: KeyT) -> None:
        failures = 0
        try:
            while key in self._woken:
                self._woken.discard(key)
                try:
                    await self._drain(key)
                    failures = 0
                except Exception as error:
                    failures += 1
                    # The hub's own errors say all that there is to know.
                    trace = None if isinstance(error, NightdeskError) else error
                    log.error(
                        "The %s for %s failed, and will be tried again: %s", self._name, key, error, exc_info=trace
                    )
                    await self._clock.sleep(back_off(failures, longest=60))
                    self._woken.add(key)
                await asyncio.sleep(0)
        finally:
            self._running.discard(key)
