"""The one timer that all jobs share."""

from collections.abc import Callable
from datetime import datetime, timedelta

from hub.core.clock import Clock, Timer

_CHECK_INTERVAL = 1
"""Seconds between checks of the wall clock. A plain timer misses a clock that was set, or a machine that slept."""
_SMALLEST_JUMP = timedelta(seconds=2)


class Alarm:
    """An alarm calls `ring` at a wall-clock time, and calls `went_back` if the clock is set back before then."""

    def __init__(self, clock: Clock, ring: Callable[[], None], went_back: Callable[[timedelta], None]) -> None:
        self._clock = clock
        self._ring = ring
        self._went_back = went_back
        self._at: datetime | None = None
        self._timer: Timer | None = None
        self._origin = self._clock.origin()

    def set(self, at: datetime | None) -> None:
        """Does nothing if the alarm is already set for an earlier time."""
        if at is None:
            return
        if self._at is None:
            self._origin = self._clock.origin()
        elif self._at <= at:
            return
        self._at = at
        self._arm(at)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _arm(self, at: datetime) -> None:
        self.stop()
        seconds = (at - self._clock.now()).total_seconds()
        self._timer = self._clock.call_later(min(max(seconds, 0), _CHECK_INTERVAL), lambda: self._check_time(at))

    def _check_time(self, at: datetime) -> None:
        # The origin is the wall time minus the monotonic time, so it moves only when the wall clock jumps.
        before = self._origin
        self._origin = self._clock.origin()
        if before - self._origin > _SMALLEST_JUMP:
            self._went_back(before - self._origin)
        if at > self._clock.now():
            self._arm(at)
        else:
            self._at = None
            self._ring()
