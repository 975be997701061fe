"""Clocks that a test can move."""

import asyncio
import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hub.core.clock import Clock, Timer


@dataclass(order=True)
class _Timer:
    due: float
    order: int
    callback: Callable[[], object] | None = field(compare=False)

    def cancel(self) -> None:
        self.callback = None


class ManualClock(Clock):
    """This clock moves only when the test calls `advance`."""

    def __init__(self, start: datetime = datetime(2027, 1, 4, 9, tzinfo=UTC)) -> None:
        self._start = start
        self._elapsed = 0.0
        self._timers: list[_Timer] = []
        self._order = itertools.count()

    def now(self) -> datetime:
        return self._start + timedelta(seconds=self._elapsed)

    def monotonic(self) -> float:
        return self._elapsed

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        timer = _Timer(self._elapsed + seconds, next(self._order), callback)
        heapq.heappush(self._timers, timer)
        return timer

    async def advance(self, seconds: float) -> None:
        """Fires the timers that fall due, in order, and lets their tasks run in between."""
        end = self._elapsed + seconds
        await _let_tasks_run()
        while self._timers and self._timers[0].due <= end:
            timer = heapq.heappop(self._timers)
            if timer.callback:
                self._elapsed = max(self._elapsed, timer.due)
                timer.callback()
                await _let_tasks_run()
        self._elapsed = end


class SkippingClock(Clock):
    """This clock runs like the real one and can also skip ahead. It suits tests with real processes and sockets."""

    def __init__(self) -> None:
        self._skipped = 0.0
        self._timers: set[_SkippingTimer] = set()

    def now(self) -> datetime:
        return super().now() + timedelta(seconds=self._skipped)

    def monotonic(self) -> float:
        return super().monotonic() + self._skipped

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return _SkippingTimer(self, self.monotonic() + seconds, callback)

    def skip(self, seconds: float) -> None:
        self._skipped += seconds
        for timer in list(self._timers):
            timer.arm()


class _SkippingTimer:
    def __init__(self, clock: SkippingClock, due: float, callback: Callable[[], object]) -> None:
        self._clock = clock
        self._due = due
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None
        self.arm()

    def arm(self) -> None:
        self.cancel()
        self._handle = asyncio.get_running_loop().call_later(self._due - self._clock.monotonic(), self._fire)
        self._clock._timers.add(self)

    def cancel(self) -> None:
        self._clock._timers.discard(self)
        if self._handle:
            self._handle.cancel()

    def _fire(self) -> None:
        self.cancel()
        self._callback()


async def _let_tasks_run() -> None:
    for _ in range(20):
        await asyncio.sleep(0)
