"""Notices when the machine's clock is set. Time limits run on the monotonic clock, and are not affected."""

import logging
from datetime import datetime, timedelta

from hub.core.clock import Clock
from hub.core.durations import format_duration

log = logging.getLogger(__name__)

_LOOK_EVERY = 30
_JUMP = 60


class Timekeeper:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._origin = self._clock.origin()

    def now_at_the_earliest(self) -> datetime:
        """Leaves out any jump ahead since the start, so that a wrong clock makes nothing seem old enough to delete."""
        return min(self._clock.now(), self._origin + timedelta(seconds=self._clock.monotonic()))

    async def keep_watching(self) -> None:
        origin = self._origin
        while True:
            await self._clock.sleep(_LOOK_EVERY)
            before, origin = origin, self._clock.origin()
            if abs(jump := (origin - before).total_seconds()) > _JUMP:
                how = "ahead by %s, or the machine slept" if jump > 0 else "back by %s"
                log.warning(
                    f"The machine's clock was set {how}. Schedules and daily budgets follow it, so check it.",
                    format_duration(abs(jump)),
                )
