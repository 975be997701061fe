"""Tells the operator when the machine's clock is set. Time limits run on the monotonic clock, and are not affected."""

import logging

from hub.core.address import Address
from hub.core.durations import format_duration
from hub.core.messages import Reply
from hub.engine.engine import Road

log = logging.getLogger(__name__)

_LOOK_EVERY = 30
_LOOK_EVERY_IN_DOUBT = 1
_JUMP = 60
_OPERATORS_CHAT = Address("web", "main")


class ClockWatch:
    """Looks at the clock for as long as the hub runs."""

    def __init__(self, road: Road) -> None:
        self._road = road
        self._has_objected = False

    async def keep_watching(self) -> None:
        clock, timekeeper = self._road.clock, self._road.timekeeper
        origin = clock.origin()
        while True:
            await self._report_doubt()
            await clock.sleep(_LOOK_EVERY_IN_DOUBT if timekeeper.is_in_doubt else _LOOK_EVERY)
            await timekeeper.look()
            before = origin
            origin = clock.origin()
            if abs(jump := (origin - before).total_seconds()) > _JUMP:
                how = "ahead by %s, or the machine slept" if jump > 0 else "back by %s"
                log.warning(f"The machine's clock was set {how}. Check it.", format_duration(abs(jump)))

    async def _report_doubt(self) -> None:
        road = self._road
        if road.timekeeper.is_in_doubt == self._has_objected:
            return
        self._has_objected = not self._has_objected
        if not self._has_objected:
            log.info("The time is settled. Schedules and the removal of old data go on.")
            return
        now = road.clock.now()
        objection = road.timekeeper.seen.objection(now)
        log.warning("%s", objection)
        address = road.settings.approvals.notify or _OPERATORS_CHAT
        await road.outbox.put(f"clock:{now.date()}", address, Reply(objection))
