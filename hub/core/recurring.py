"""Runs the hub's own recurring upkeep on aiocron. Users' schedules are another matter: they are stored jobs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from hub.core.clock import Clock, Timer

log = logging.getLogger(__name__)

MINUTE = 60
HOUR = 3600
DAY = 86_400


async def run_recurring(
    name: str, job: Callable[[], Awaitable[object]], clock: Clock, *, first_after: float, every: float
) -> None:
    """Runs `job` after `first_after` seconds, and then at least once in `every` seconds, until it is cancelled.

    A run that fails is logged under `name`, and the next one still takes place.
    """
    await clock.sleep(first_after)
    # This is the machine's time and not the injected clock's, because aiocron reads the machine's.
    expression = cron_expression(every, datetime.now(UTC))
    while True:
        try:
            await job()
        except Exception:
            log.exception("The %s failed, and will be tried again at its next time.", name)
        await _wait_until_due(expression, clock)


def cron_expression(every: float, start: datetime) -> str:
    """Returns an expression, with seconds as its first field, whose times lie at most `every` seconds apart.

    A daily or hourly one recurs at the time of `start`. Cron cannot count in less than a second.
    """
    if every >= DAY:
        return f"{start.second} {start.minute} {start.hour} * * *"
    if every >= HOUR:
        return f"{start.second} {start.minute} * * * *"
    if every >= MINUTE:
        return f"{start.second} */{int(every // MINUTE)} * * * *"
    return f"*/{max(1, int(every))} * * * * *"


async def _wait_until_due(expression: str, clock: Clock) -> None:
    """The crontab is on only between two runs. Left on, aiocron would overlap runs and make up for missed ones."""
    import aiocron

    is_due = asyncio.Event()
    crontab = aiocron.Cron(expression, func=is_due.set, loop=_ClockAsLoop(clock), tz=UTC)
    crontab.start()
    try:
        await is_due.wait()
    finally:
        crontab.stop()


class _ClockAsLoop:
    """Offers the two methods of an event loop that aiocron schedules with, so that it follows the injected clock."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def time(self) -> float:
        return self._clock.monotonic()

    def call_at(self, when: float, callback: Callable[[], object]) -> Timer:
        return self._clock.call_later(when - self.time(), callback)
