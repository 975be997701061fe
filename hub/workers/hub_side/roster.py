"""The workers whose leases are running in Temporal."""

import asyncio
import logging
from collections.abc import Callable

from hub.core.clock import Clock
from hub.core.markup import counted
from hub.core.tasks import Tasks
from hub.workers.hub_side.visits import Visit, WorkerInfo
from hub.workers.temporal import Lease, Temporal, TemporalAway
from hub.workers.wire import WorkerTerms, WorkerUpdate

log = logging.getLogger(__name__)

_LOOK_EVERY = 10


class Roster:
    def __init__(self, temporal: Temporal, terms: WorkerTerms, clock: Clock) -> None:
        self._temporal = temporal
        self._terms = terms
        self._clock = clock
        self._leases: dict[WorkerInfo, Lease] = {}
        self._tasks = Tasks()
        self.members: dict[str, WorkerInfo] = {}
        self.is_known = False
        """False until Temporal has first answered. Till then, a worker that is not listed may well be alive."""
        self.problem = ""
        self.lapses = 0
        self.changed: Callable[[], None] = lambda: None

    async def start(self) -> None:
        self._tasks.start(self._keep_looking())

    async def close(self) -> None:
        await self._tasks.close()

    async def hear(self, news: WorkerUpdate) -> None:
        if news.draining:
            if member := self.members.get(news.name):
                member.draining = True
                log.info("The worker %s is draining.", news.name)
                self.changed()
            return
        lease = await self._temporal.lease(self._terms.group, news.name)
        if lease and lease not in self._leases.values():
            member = self.members[news.name] = WorkerInfo(lease.worker)
            self._leases[member] = lease
            self._tasks.start(self._watch(member, lease))
            log.info("The worker %s has joined, for %s at once.", news.name, counted(lease.worker.capacity, "turn"))
            self.changed()

    def send(self, visit: Visit) -> None:
        self._tasks.start(self._send(visit))

    async def _send(self, visit: Visit) -> None:
        worker = visit.member.declared
        temporal = self._temporal

        async def follow() -> None:
            queue = worker.seats if visit.seated else worker.queue
            is_cut_off = await temporal.patiently(lambda: temporal.send(visit.id, queue, self._terms))
            if not visit.is_connected:
                if is_cut_off and (lease := self._leases.get(visit.member)):
                    log.warning("The worker %s cannot reach the hub, and is given up.", worker.name)
                    await temporal.patiently(lambda: temporal.end(lease, "It cannot reach the hub."))
                visit.close()

        async with asyncio.TaskGroup() as group:
            following = group.create_task(follow())
            await visit.settled.wait()
            following.cancel()

    async def _watch(self, member: WorkerInfo, lease: Lease) -> None:
        has_lapsed = await self._temporal.patiently(lambda: self._temporal.outlast(lease))
        self.lapses += has_lapsed
        del self._leases[member]
        if self.members.get(member.name) is member:
            del self.members[member.name]
            if has_lapsed:
                log.warning("The worker %s fell silent, and is given up.", member.name)
            else:
                log.info("The worker %s has left.", member.name)
            self.changed()

    async def _keep_looking(self) -> None:
        while True:
            before = (self.is_known, self.problem)
            problem = ""
            try:
                for name in set(await self._temporal.members(self._terms.group)) - self.members.keys():
                    await self.hear(WorkerUpdate(name))
                self.is_known = True
            except TemporalAway as error:
                problem = str(error)
            if bool(problem) != bool(self.problem):
                log.warning("%s", problem or "Temporal answers again.")
            self.problem = problem
            if before != (self.is_known, problem):
                self.changed()
            await self._clock.sleep(1 if problem else _LOOK_EVERY)
