"""Lists the workers that are connected to the hub."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakSet

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.markup import counted
from hub.execution.runner.turns import AgentStatus, Notice
from hub.store.blobs import Blobs
from hub.store.models import CheckoutRow
from hub.workers.changes import Changes
from hub.workers.peer import MAX_FRAME_BYTES, File, Peer
from hub.workers.wire import WorkerDeclaration

log = logging.getLogger(__name__)


class Roster:
    """Knows which workers are connected and what they offer. It is Temporal that gives them work."""

    def __init__(self, lease: float, on_change: Callable[[], None], clock: Clock) -> None:
        self._on_change = on_change
        self._clock = clock
        self.changes = Changes()
        """Notified when a worker or an assignment comes or goes."""
        self._all_back_at = clock.monotonic() + lease / 2
        self.workers: dict[str, ConnectedWorker] = {}
        self.connections: WeakSet[ConnectedWorker] = WeakSet()
        """This also has those that have not yet declared themselves."""
        self.notices: asyncio.Queue[Notice] = asyncio.Queue()
        self.lost_count = 0

    async def wait_for_return(self, name: str) -> None:
        """Gives a worker time to connect again, if the hub has only just started."""
        if name and (seconds := self._all_back_at - self._clock.monotonic()) > 0:
            with suppress(TimeoutError):
                async with self._clock.timeout(seconds):
                    await self.changes.wait_until(lambda: name in self.workers)

    def update(self, worker: "ConnectedWorker") -> None:
        name = worker.name
        other = self.workers.get(name)
        if other and other.declaration.process_id != worker.declaration.process_id:
            advice = "If it has died, that will soon be noticed. If not, set another `name`."
            raise NightdeskError(f"Another worker holds the name {name}. {advice}")
        if other is not worker:
            if other:
                other.peer.close()
            log.info("The worker %s has joined, for %s at once.", name, counted(worker.declaration.capacity, "turn"))
        self.workers[name] = worker
        self._on_change()

    def status_on_workers(self, on_hub: AgentStatus) -> AgentStatus:
        """Combines the agent's status on all workers, and reports the least safe one."""
        declared = (status for worker in self.workers.values() for status in worker.declaration.agents)
        statuses = [status for status in declared if status.name == on_hub.name and not status.problem]
        if not statuses:
            return replace(on_hub, problem="No worker with this agent has joined yet. Its turns will wait.")
        warning = next((each.warning for each in (*statuses, on_hub) if each.warning), "")
        return AgentStatus(on_hub.name, all(status.sandboxed for status in statuses), warning=warning)

    def remove(self, worker: "ConnectedWorker") -> None:
        if self.workers.get(worker.name) is not worker:
            return
        del self.workers[worker.name]
        if worker.declaration.draining:
            log.info("The worker %s has left.", worker.name)
        else:
            self.lost_count += 1
            log.warning("The worker %s is no longer connected.", worker.name)
        self._on_change()


@dataclass(eq=False)
class ConnectedWorker:
    """A worker, for as long as its connection lasts. It serves the calls that belong to no checkout."""

    name: str
    peer: Peer
    _roster: Roster
    _blobs: Blobs
    declaration: WorkerDeclaration = field(init=False)

    async def declare(self, declaration: WorkerDeclaration) -> None:
        self.declaration = declaration
        self._roster.update(self)

    async def notify(self, notice: Notice) -> None:
        """An agent outlives its assignment, so a notice counts for as long as the session has not moved."""
        if await CheckoutRow.exists(sessions__id=notice.session, worker=self.name):
            self._roster.notices.put_nowait(notice)

    async def get_blob(self, blob: str) -> File:
        try:
            return await asyncio.to_thread(self._blobs.path(blob).open, "rb")
        except FileNotFoundError:
            raise NightdeskError("The hub no longer has that file.") from None

    async def put_blob(self, file: File) -> str:
        with file:
            data = await asyncio.to_thread(file.read, MAX_FRAME_BYTES + 1)
        if len(data) > MAX_FRAME_BYTES:
            raise NightdeskError(f"A file from a worker is larger than the limit of {MAX_FRAME_BYTES >> 20} MB.")
        return await self._blobs.put(data)
