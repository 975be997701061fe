"""Time, behind one class so that tests can replace it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Protocol


class Timer(Protocol):
    """A callback that is scheduled, and can be cancelled."""

    def cancel(self) -> None: ...


class Clock:
    """The real clock. A replacement overrides `now`, `monotonic` and `call_later`; the rest follows."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(seconds, callback)

    def origin(self) -> datetime:
        """Returns the wall time of monotonic zero. It changes only if the clock is set or the machine sleeps."""
        return self.now() - timedelta(seconds=self.monotonic())

    @asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[None]:
        """`asyncio.timeout` on this clock."""
        async with asyncio.timeout(None) as deadline:
            timer = None if seconds is None else self.call_later(seconds, lambda: deadline.reschedule(0))
            try:
                yield
            finally:
                if timer:
                    timer.cancel()

    async def wait(self, event: asyncio.Event, seconds: float | None) -> bool:
        """Waits for the event for at most that long, and says whether it is set."""
        with suppress(TimeoutError):
            async with self.timeout(seconds):
                await event.wait()
        return event.is_set()

    async def sleep(self, seconds: float) -> None:
        await self.wait(asyncio.Event(), seconds)
