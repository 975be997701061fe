"""Decides when a run of the gate may begin, so that no workspace can keep another waiting."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.core.clock import Clock

SHARED_PLACES = max(1, min(3, (os.cpu_count() or 1) // 2 - 1))
"""Runs beyond each workspace's first, for all workspaces together. Each has a browser of about half a gigabyte."""
MOST_STARTING = 4
STARTING_SECONDS = 15


class Admission:
    """Each workspace has one place of its own, and may also take the shared places.

    When many workspaces ask at once, their runs start a few at a time. A run counts as starting only for a short
    while, so one that hangs delays nobody after that.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._own_since: dict[str, float] = {}
        self._shared_in_use = 0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def place(self, workspace: str) -> AsyncIterator[None]:
        is_own = await self._take(workspace)
        try:
            yield
        finally:
            if is_own:
                del self._own_since[workspace]
            else:
                self._shared_in_use -= 1
            self._freed.set()
            self._freed = asyncio.Event()

    async def _take(self, workspace: str) -> bool:
        """Waits for a place, and says whether it is the workspace's own."""
        while True:
            now = self._clock.monotonic()
            starting = [left for since in self._own_since.values() if (left := since + STARTING_SECONDS - now) > 0]
            if workspace not in self._own_since and len(starting) < MOST_STARTING:
                self._own_since[workspace] = now
                return True
            if self._shared_in_use < SHARED_PLACES:
                self._shared_in_use += 1
                return False
            await self._clock.wait(self._freed, min(starting, default=None))
