"""While the database cannot be used, whoever needs it waits. This is how the rest of the hub knows."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

from hub.core.clock import Clock
from hub.core.errors import NightdeskError

log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0


class Outage:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._since = 0.0
        self._pause = _FIRST_PAUSE
        self._given_up = asyncio.Event()
        self._has_cancelled = False
        self.problem: str | None = None
        """None while the database is there."""
        self.loss: str | None = None
        """Why the database is no longer this hub's, which must then stop."""
        self.on_loss: Callable[[], object] = lambda: None

    async def endure(self, problem: str) -> None:
        """Returns when it is time to try again. Work that is given up is cancelled, and so not taken for failed."""
        if self.problem is None:
            self._since = self._clock.monotonic()
            self._pause = _FIRST_PAUSE
            log.warning("%s Meanwhile nothing is acknowledged, and afterwards all work goes on by itself.", problem)
        self.problem = problem
        if await self._clock.wait(self._given_up, self._pause):
            self._cancel()
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def admit(self) -> None:
        """Once work has been cancelled, so is all that follows. It could otherwise record that work as failed."""
        if self._has_cancelled:
            raise asyncio.CancelledError

    def forget(self) -> None:
        """Nobody is left to see the end, so the next write finds out anew."""
        if not self._has_cancelled:
            self.problem = None

    def end(self) -> None:
        if self.problem is not None and not self._has_cancelled:
            self.problem = None
            log.info("The database is back, after %.0f s.", self._clock.monotonic() - self._since)

    def give_up(self) -> None:
        """From now on nobody waits for the database. What was not committed is as after a crash."""
        self._given_up.set()

    def lose(self, why: str) -> NoReturn:
        log.error("%s", why)
        self.problem = self.loss = why
        self.give_up()
        self.on_loss()
        self._cancel()

    def _cancel(self) -> NoReturn:
        self._has_cancelled = True
        raise asyncio.CancelledError


_current: ContextVar[Outage] = ContextVar("outage")


@contextmanager
def watching(outage: Outage) -> Iterator[Outage]:
    token = _current.set(outage)
    try:
        yield outage
    finally:
        outage.give_up()
        _current.reset(token)
        if outage.loss:
            raise NightdeskError(outage.loss)


def current_outage() -> Outage:
    """Of the store that is open."""
    return _current.get()


def stop_waiting() -> None:
    if outage := _current.get(None):
        outage.give_up()


def store_problem() -> str | None:
    outage = _current.get(None)
    return outage.problem if outage else None
