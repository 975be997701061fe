"""Tells the operator when the machine's clock is set. Time limits run on the monotonic clock, and are not affected."""

import logging

from hub.core.address import Address
from hub.core.durations import format_duration
from hub.core.messages import Reply
from hub.engine.engine import Engine

log = logging.getLogger(__name__)

_LOOK_EVERY = 30
_LOOK_EVERY_IN_DOUBT = 1
_JUMP = 60
_OPERATORS_CHAT = Address("web", "main")


class ClockWatch:
    """Looks at the clock for as long as the hub runs."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._has_objected = False

    async def keep_watching(self) -> None:
        clock = self._engine.clock
        timekeeper = self._engine.timekeeper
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
        engine = self._engine
        if engine.timekeeper.is_in_doubt == self._has_objected:
            return
        self._has_objected = not self._has_objected
        if not self._has_objected:
            log.info("The time is settled. Schedules and the removal of old data go on.")
            return
        now = engine.clock.now()
        objection = engine.timekeeper.seen.objection(now)
        log.warning("%s", objection)
        address = engine.settings.approvals.notify or _OPERATORS_CHAT
        await engine.outbox.put(f"clock:{now.date()}", address, Reply(objection))
