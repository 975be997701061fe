"""Tracks an outage of the database. While it lasts, whoever needs the database waits and tries again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn, TypeVar

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.retries import back_off, retry

log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
T = TypeVar("T")


class DatabaseUnavailable(Exception):
    """A statement failed for a reason that may pass. The message tells the operator what is wrong."""


class Outage:
    """Holds whether the open database is out of service, and makes statements wait until it is back."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._since = 0.0
        self._given_up = asyncio.Event()
        self._has_cancelled = False
        self.problem: str | None = None
        """What is wrong with the database. It is None while the database works."""
        self.loss: str | None = None
        """Why the database no longer belongs to this hub. Once it is set, the hub must stop."""
        self.on_loss: Callable[[], object] = lambda: None

    async def retry(self, attempt: Callable[[], Awaitable[T]], after: DatabaseUnavailable) -> T:
        """Begins the outage with the failure `after`, then repeats `attempt` until it raises no more of its kind."""
        self._record(after)
        await self._sleep(_FIRST_PAUSE)
        return await retry(
            attempt,
            self._sleep,
            on=DatabaseUnavailable,
            pause=lambda failures: back_off(failures + 1, _LONGEST_PAUSE, _FIRST_PAUSE),
            on_failure=self._record,
        )

    def _record(self, failure: BaseException) -> None:
        if self.problem is None:
            self._since = self._clock.monotonic()
            log.warning("%s Meanwhile nothing is acknowledged, and afterwards all work goes on by itself.", failure)
        self.problem = str(failure)

    async def _sleep(self, seconds: float) -> None:
        """Work that is given up meanwhile is cancelled, so that nobody records it as failed."""
        if await self._clock.wait(self._given_up, seconds):
            self._cancel()

    def raise_if_cancelled(self) -> None:
        """Cancels the caller if any work was cancelled before, because it could record that work as failed."""
        if self._has_cancelled:
            raise asyncio.CancelledError

    def forget(self) -> None:
        """Clears the problem when nobody is left waiting to see it end. The next write finds it again if it lasts."""
        if not self._has_cancelled:
            self.problem = None

    def end(self) -> None:
        if self.problem is not None and not self._has_cancelled:
            self.problem = None
            log.info("The database is back, after %.0f s.", self._clock.monotonic() - self._since)

    def give_up(self) -> None:
        """Ends all waiting for the database, now and later. What was not committed is lost, as in a crash."""
        self._given_up.set()

    def lose(self, why: str) -> NoReturn:
        """Stops the hub, because the database no longer belongs to it."""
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
def track_outage(outage: Outage) -> Iterator[Outage]:
    """Makes it the current outage for the block. At the end it raises if the database was lost."""
    token = _current.set(outage)
    try:
        yield outage
    finally:
        outage.give_up()
        _current.reset(token)
        if outage.loss:
            raise NightdeskError(outage.loss)


def current_outage() -> Outage:
    """Returns the outage tracker of the store that is open."""
    return _current.get()


def stop_waiting() -> None:
    if outage := _current.get(None):
        outage.give_up()


def store_problem() -> str | None:
    outage = _current.get(None)
    return outage.problem if outage else None
