"""Bounds the turns that a worker runs at once, and polls for more only while it has room."""

import asyncio
from collections.abc import Awaitable, Callable

from temporalio import worker

from hub.workers.changes import Changes


class Slots:
    """Holds the worker's turns in a queue, of which the first `capacity` run. It also knows whether to take more."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._queue: list[str] = []
        self._times_freed = 0
        self.changes = Changes()
        self.is_joined = False
        self.is_draining = False

    @property
    def takes_work(self) -> bool:
        return self.is_joined and not self.is_draining

    @property
    def has_room(self) -> bool:
        return len(self._queue) < self._capacity

    def request(self, turn: str) -> None:
        if turn not in self._queue:
            self._queue.append(turn)

    async def wait_for(self, turn: str) -> bool:
        """Waits until the turn may run. Returns False once the worker is draining."""
        self.request(turn)
        await self.changes.wait_until(lambda: self.is_draining or turn in self._queue[: self._capacity])
        return not self.is_draining

    def take_at_once(self, turn: str) -> None:
        self._queue = [turn, *(other for other in self._queue if other != turn)]

    def free(self, turn: str) -> None:
        if turn in self._queue:
            self._queue.remove(turn)
            self._times_freed += 1
            self.changes.notify()

    async def wait_for_room(self) -> None:
        """Waits for room, or for a turn to end. The sessions here could otherwise keep new ones out for good."""
        before = self._times_freed
        await self.changes.wait_until(lambda: self.takes_work and (self.has_room or self._times_freed > before))


class PollPermits(worker.CustomSlotSupplier):
    """Lets the SDK open one poll at a time, and only once the worker is ready for another checkout.

    The SDK's fixed slots would not do: an idle checkout stays on its worker, and must take no room there.
    """

    def __init__(self, wait_until_ready: Callable[[], Awaitable[None]]) -> None:
        self._wait_until_ready = wait_until_ready
        self._loop = asyncio.get_running_loop()
        self._open: worker.SlotPermit | None = None
        self._changes = Changes()

    async def reserve_slot(self, ctx: worker.SlotReserveContext) -> worker.SlotPermit:
        await self._changes.wait_until(lambda: not self._open)
        await self._wait_until_ready()
        self._open = worker.SlotPermit()
        return self._open

    def try_reserve_slot(self, ctx: worker.SlotReserveContext) -> None:
        """No work is taken without a poll."""

    def mark_slot_used(self, ctx: worker.SlotMarkUsedContext) -> None:
        """The activity calls `end_poll` instead, once it has taken its room."""

    def release_slot(self, ctx: worker.SlotReleaseContext) -> None:
        def release() -> None:
            if ctx.permit is self._open:
                self.end_poll()

        # The SDK calls this from a thread of its own.
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(release)

    def end_poll(self) -> None:
        self._open = None
        self._changes.notify()
