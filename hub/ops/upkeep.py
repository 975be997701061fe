"""The daily removal of old data."""

import asyncio

from hub.core.clock import Clock
from hub.core.recurring import DAY, run_recurring
from hub.core.tasks import Tasks
from hub.ops.backup.drafts import clear_killed_backup
from hub.ops.old_files import rotate
from hub.ops.retention import Retention
from hub.ops.units import launchd_log
from hub.settings.home import Home

_FIRST_SWEEP = 600
_LAUNCHD_LOG_BYTES = 1_000_000


class DailyCleanup:
    """A service that applies retention once a day, clears what a killed backup left, and rotates launchd's log."""

    def __init__(self, home: Home, retention: Retention, clock: Clock) -> None:
        self._home = home
        self._retention = retention
        self._clock = clock
        self._tasks = Tasks()

    async def start(self) -> None:
        await asyncio.to_thread(clear_killed_backup, self._home)
        self._tasks.start(
            run_recurring("removal of old data", self._sweep, self._clock, first_after=_FIRST_SWEEP, every=DAY)
        )

    async def close(self) -> None:
        await self._tasks.close()

    async def _sweep(self) -> None:
        await asyncio.to_thread(clear_killed_backup, self._home)
        await self._retention.sweep()
        await asyncio.to_thread(rotate, launchd_log(self._home), _LAUNCHD_LOG_BYTES)
