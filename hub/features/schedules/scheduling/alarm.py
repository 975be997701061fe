"""One timer for all jobs, which keeps to the wall clock whatever that does."""

from collections.abc import Callable
from datetime import datetime, timedelta

from hub.core.clock import Clock, Timer

_GLANCE = 1
"""Seconds between looks at the wall clock. A timer knows nothing of a clock that was set, or a machine that slept."""
_JUMP = timedelta(seconds=2)


class Alarm:
    def __init__(self, clock: Clock, ring: Callable[[], None], went_back: Callable[[timedelta], None]) -> None:
        self._clock = clock
        self._ring = ring
        self._went_back = went_back
        self._at: datetime | None = None
        self._timer: Timer | None = None
        self._origin = self._clock.origin()

    def set(self, at: datetime | None) -> None:
        """Does nothing if it is set for an earlier time."""
        if at and not (self._at and self._at <= at):
            if not self._at:
                self._origin = self._clock.origin()
            self._at = at
            self._arm(at)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _arm(self, at: datetime) -> None:
        self.stop()
        seconds = (at - self._clock.now()).total_seconds()
        self._timer = self._clock.call_later(min(max(seconds, 0), _GLANCE), lambda: self._glance(at))

    def _glance(self, at: datetime) -> None:
        before = self._origin
        self._origin = self._clock.origin()
        if before - self._origin > _JUMP:
            self._went_back(before - self._origin)
        if at > self._clock.now():
            self._arm(at)
        else:
            self._at = None
            self._ring()
