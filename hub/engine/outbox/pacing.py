"""Token buckets that keep calls within a platform's limits."""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

from hub.core.channel import Pace
from hub.core.clock import Clock

_SWEEP_ABOVE = 10_000


class Pacer:
    """Limits the rate of calls with token buckets. Each bucket is stored as the time at which it is full again."""

    def __init__(self, clock: Clock, speed: float = 1) -> None:
        self._clock = clock
        self._speed = speed
        self._full_at: dict[str, float] = {}
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def wait(self, paces: Sequence[Pace], spare: bool = False) -> float:
        """Returns the seconds until each bucket has a token.

        With `spare` the buckets must be full. Progress edits ask so, which leaves room for what cannot wait.
        """
        now = self._clock.monotonic()
        wait = 0.0
        for pace in paces:
            ready_at = self._full_at.get(pace.bucket, now)
            if not spare:
                ready_at -= (pace.burst - 1) * self._interval(pace)
            wait = max(wait, ready_at - now)
        # Anything less is a rounding error.
        return wait if wait > 1e-6 else 0

    def try_take(self, paces: Sequence[Pace], spare: bool = False) -> float:
        """Takes a token from each bucket and returns 0, or takes none and returns the seconds to wait."""
        if wait := self.wait(paces, spare):
            return wait
        now = self._clock.monotonic()
        if len(self._full_at) > _SWEEP_ABOVE:
            self._full_at = {bucket: at for bucket, at in self._full_at.items() if at > now}
        for pace in paces:
            self._full_at[pace.bucket] = max(now, self._full_at.get(pace.bucket, now)) + self._interval(pace)
        return 0

    async def take(self, paces: Sequence[Pace]) -> None:
        """Waits until it can take a token from each bucket."""
        while self.try_take(paces):
            slowest = max(paces, key=lambda pace: self.wait([pace]))
            # The callers queue, or each token would wake all who wait for it.
            async with self._queues.setdefault(slowest.bucket, asyncio.Lock()):
                while wait := self.wait([slowest]):
                    await self._clock.sleep(wait)

    def pause(self, paces: Sequence[Pace], seconds: float) -> None:
        """Makes the buckets give no token for that long. It is called after a rate error."""
        for pace in paces:
            full_at = self._clock.monotonic() + seconds + (pace.burst - 1) * self._interval(pace)
            self._full_at[pace.bucket] = max(full_at, self._full_at.get(pace.bucket, 0))

    def _interval(self, pace: Pace) -> float:
        return pace.interval / self._speed
