"""A clock that moves only when a test moves it."""

import asyncio
import heapq
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hub.core.clock import Clock


@dataclass(order=True)
class _Timer:
    due: float
    order: int
    callback: object = field(compare=False)

    def cancel(self):
        self.callback = None


class ManualClock(Clock):
    def __init__(self, start=datetime(2027, 1, 4, 9, tzinfo=UTC)):
        self._start = start
        self._elapsed = 0.0
        self._timers = []
        self._order = itertools.count()

    def now(self):
        return self._start + timedelta(seconds=self._elapsed)

    def monotonic(self):
        return self._elapsed

    def call_later(self, seconds, callback):
        timer = _Timer(self._elapsed + seconds, next(self._order), callback)
        heapq.heappush(self._timers, timer)
        return timer

    async def advance(self, seconds):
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
    """Runs as the real clock does, and can also skip ahead: for tests with real processes and sockets."""

    def __init__(self):
        self._skipped = 0.0
        self._timers = set()

    def now(self):
        return super().now() + timedelta(seconds=self._skipped)

    def monotonic(self):
        return super().monotonic() + self._skipped

    def call_later(self, seconds, callback):
        return _SkippingTimer(self, self.monotonic() + seconds, callback)

    def skip(self, seconds):
        self._skipped += seconds
        for timer in list(self._timers):
            timer.arm()


class _SkippingTimer:
    def __init__(self, clock, due, callback):
        self._clock, self._due, self._callback, self._handle = clock, due, callback, None
        self.arm()

    def arm(self):
        self.cancel()
        self._handle = asyncio.get_running_loop().call_later(self._due - self._clock.monotonic(), self._fire)
        self._clock._timers.add(self)

    def cancel(self):
        self._clock._timers.discard(self)
        if self._handle:
            self._handle.cancel()

    def _fire(self):
        self.cancel()
        self._callback()


async def _let_tasks_run():
    for _ in range(20):
        await asyncio.sleep(0)
