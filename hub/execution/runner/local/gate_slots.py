"""Limits how many runs of the gate go at once, so that no workspace can keep another waiting."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.core.clock import Clock

SHARED_SLOTS = max(1, min(3, (os.cpu_count() or 1) // 2 - 1))
"""The runs allowed beyond one per workspace, in all workspaces together. Each has a browser of about 500 MB."""
MOST_STARTING = 4
STARTING_SECONDS = 15


class GateSlots:
    """Hands out slots for runs of the gate. Each workspace has one slot of its own, and may also use the shared slots.

    When many workspaces ask at once, their runs start a few at a time. A run counts as starting only for a short while,
    so one that hangs delays nobody after that.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._own_since: dict[str, float] = {}
        self._shared_in_use = 0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def acquire(self, workspace: str) -> AsyncIterator[None]:
        is_own = await self._wait_for_slot(workspace)
        try:
            yield
        finally:
            if is_own:
                del self._own_since[workspace]
            else:
                self._shared_in_use -= 1
            self._freed.set()
            self._freed = asyncio.Event()

    async def _wait_for_slot(self, workspace: str) -> bool:
        """Waits for a slot. Returns True for the workspace's own slot, and False for a shared one."""
        while True:
            now = self._clock.monotonic()
            ends = [since + STARTING_SECONDS for since in self._own_since.values()]
            starting = [end - now for end in ends if end > now]
            if workspace not in self._own_since and len(starting) < MOST_STARTING:
                self._own_since[workspace] = now
                return True
            if self._shared_in_use < SHARED_SLOTS:
                self._shared_in_use += 1
                return False
            await self._clock.wait(self._freed, min(starting, default=None))
