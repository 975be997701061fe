"""Tells the operator when the machine's clock is set. Time limits run on the monotonic clock, and are not affected."""

import logging

from hub.core.address import Address
from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.core.messages import Reply
from hub.core.tasks import Tasks
from hub.engine.outbox.outbox import Outbox
from hub.settings.schema import ApprovalSettings
from hub.store.timekeeping import Timekeeper

log = logging.getLogger(__name__)

_CHECK_SECONDS = 30
_CHECK_SECONDS_IN_DOUBT = 1
_LARGEST_UNREPORTED_JUMP_SECONDS = 60
_OPERATORS_CHAT = Address("web", "main")


class ClockWatch:
    """A service that checks the machine's clock, and reports when it jumps or when its date cannot be trusted."""

    def __init__(self, timekeeper: Timekeeper, outbox: Outbox, settings: ApprovalSettings, clock: Clock) -> None:
        self._timekeeper = timekeeper
        self._outbox = outbox
        self._settings = settings
        self._clock = clock
        self._tasks = Tasks()
        self._was_in_doubt = False

    async def start(self) -> None:
        self._tasks.start(self._keep_checking())

    async def close(self) -> None:
        await self._tasks.close()

    async def _keep_checking(self) -> None:
        # The origin is the wall time minus the monotonic time, so it moves only when the clock is set.
        previous_origin = self._clock.origin()
        while True:
            await self._report_change_of_doubt()
            await self._clock.sleep(_CHECK_SECONDS_IN_DOUBT if self._timekeeper.is_in_doubt else _CHECK_SECONDS)
            await self._timekeeper.look()
            origin = self._clock.origin()
            _log_jump((origin - previous_origin).total_seconds())
            previous_origin = origin

    async def _report_change_of_doubt(self) -> None:
        is_in_doubt = self._timekeeper.is_in_doubt
        if is_in_doubt == self._was_in_doubt:
            return
        self._was_in_doubt = is_in_doubt
        if not is_in_doubt:
            log.info("The time is settled. Schedules and the removal of old data go on.")
            return
        now = self._clock.now()
        warning = self._timekeeper.seen.objection(now)
        log.warning("%s", warning)
        address = self._settings.notify or _OPERATORS_CHAT
        await self._outbox.put(f"clock:{now.date()}", address, Reply(warning))


def _log_jump(seconds: float) -> None:
    if seconds > _LARGEST_UNREPORTED_JUMP_SECONDS:
        log.warning(
            "The machine's clock was set ahead by %s, or the machine slept. Check it.", format_duration(seconds)
        )
    elif seconds < -_LARGEST_UNREPORTED_JUMP_SECONDS:
        log.warning("The machine's clock was set back by %s. Check it.", format_duration(-seconds))
