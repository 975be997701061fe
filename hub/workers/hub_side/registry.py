"""Tracks the workers whose leases are running in Temporal."""

import asyncio
import logging
from collections.abc import Callable

from hub.core.clock import Clock
from hub.core.markup import counted
from hub.core.tasks import Tasks
from hub.workers.hub_side.assignments import Assignment, WorkerInfo
from hub.workers.temporal import Lease, Temporal, TemporalUnavailable
from hub.workers.wire import WorkerTerms, WorkerUpdate

log = logging.getLogger(__name__)

_POLL_SECONDS = 10


class WorkerRegistry:
    """The registry knows which workers are alive, and sends assignments to them through Temporal."""

    def __init__(self, temporal: Temporal, terms: WorkerTerms, clock: Clock) -> None:
        self._temporal = temporal
        self._terms = terms
        self._clock = clock
        self._leases: dict[WorkerInfo, Lease] = {}
        self._tasks = Tasks()
        self.workers: dict[str, WorkerInfo] = {}
        self.is_loaded = False
        """This is false until Temporal first answers. Until then, a worker that is not listed may be alive."""
        self.problem = ""
        self.lost_count = 0
        self.on_change: Callable[[], None] = lambda: None

    async def start(self) -> None:
        self._tasks.start(self._poll_workers())

    async def close(self) -> None:
        await self._tasks.close()

    async def apply_update(self, update: WorkerUpdate) -> None:
        """Marks a worker as draining, or adds it if Temporal confirms that it has a new lease."""
        if update.draining:
            if worker := self.workers.get(update.name):
                worker.draining = True
                log.info("The worker %s is draining.", update.name)
                self.on_change()
            return
        lease = await self._temporal.find_lease(self._terms.group, update.name)
        if lease and lease not in self._leases.values():
            worker = WorkerInfo(lease.worker)
            self.workers[update.name] = worker
            self._leases[worker] = lease
            self._tasks.start(self._watch_lease(worker, lease))
            log.info("The worker %s has joined, for %s at once.", update.name, counted(lease.worker.capacity, "turn"))
            self.on_change()

    def dispatch(self, assignment: Assignment) -> None:
        self._tasks.start(self._dispatch(assignment))

    async def _dispatch(self, assignment: Assignment) -> None:
        """Keeps the assignment in the worker's task queue until the worker connects or the assignment is closed."""
        declaration = assignment.worker.declaration
        temporal = self._temporal

        async def follow() -> None:
            queue = declaration.turn_queue if assignment.uses_slot else declaration.queue
            is_cut_off = await temporal.retry_until_available(
                lambda: temporal.run_assignment(assignment.id, queue, self._terms)
            )
            if not assignment.is_connected:
                if is_cut_off and (lease := self._leases.get(assignment.worker)):
                    log.warning("The worker %s cannot reach the hub, so it was removed.", declaration.name)
                    await temporal.retry_until_available(lambda: temporal.end_lease(lease, "It cannot reach the hub."))
                assignment.close()

        async with asyncio.TaskGroup() as group:
            following = group.create_task(follow())
            await assignment.connected_or_closed.wait()
            following.cancel()

    async def _watch_lease(self, worker: WorkerInfo, lease: Lease) -> None:
        """Removes the worker when its lease ends."""
        timed_out = await self._temporal.retry_until_available(lambda: self._temporal.wait_for_lease_end(lease))
        if timed_out:
            self.lost_count += 1
        del self._leases[worker]
        if self.workers.get(worker.name) is worker:
            del self.workers[worker.name]
            if timed_out:
                log.warning("The worker %s stopped responding, so it was removed.", worker.name)
            else:
                log.info("The worker %s has left.", worker.name)
            self.on_change()

    async def _poll_workers(self) -> None:
        """Polls Temporal for workers that the hub does not know of, and notes whether Temporal answers."""
        while True:
            before = (self.is_loaded, self.problem)
            problem = ""
            try:
                for name in set(await self._temporal.worker_names(self._terms.group)) - self.workers.keys():
                    await self.apply_update(WorkerUpdate(name))
                self.is_loaded = True
            except TemporalUnavailable as error:
                problem = str(error)
            if bool(problem) != bool(self.problem):
                log.warning("%s", problem or "Temporal answers again.")
            self.problem = problem
            if before != (self.is_loaded, problem):
                self.on_change()
            await self._clock.sleep(1 if problem else _POLL_SECONDS)
