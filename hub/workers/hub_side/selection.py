"""Chooses the worker for a checkout."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from hub.workers.hub_side.assignments import WorkerInfo


@dataclass(frozen=True, slots=True)
class WorkerRequirements:
    """These are the things that a worker must offer to be given a turn or a call."""

    agent: str | None = None
    sandbox: bool = False
    is_turn: bool = False
    """This is false for a call outside a turn, which is short and does not count against capacity."""

    def is_met_by(self, worker: WorkerInfo) -> bool:
        if self.is_turn and worker.draining:
            return False
        if self.agent is None:
            return True
        status = worker.agent_status(self.agent)
        return status is not None and (status.sandboxed or not self.sandbox)

    def __str__(self) -> str:
        if not self.agent:
            return "a worker"
        if self.sandbox:
            return f"a worker that has {self.agent} in a sandbox"
        return f"a worker that has {self.agent}"


def choose_worker(
    requirements: WorkerRequirements,
    workers: Collection[WorkerInfo],
    load: Counter[WorkerInfo],
    folder_holder: str | None,
    queued_at: WorkerInfo | None,
) -> WorkerInfo | None:
    """Returns the worker that has the checkout's folder, however busy it is, or else the least busy one.

    A checkout that is already queued at a worker moves only if that worker is full and the other has room.
    """
    suitable = [worker for worker in workers if requirements.is_met_by(worker)]
    if previous := next((worker for worker in suitable if worker.name == folder_holder), None):
        return previous
    suitable = [worker for worker in suitable if not worker.draining]
    best = min(suitable, key=lambda worker: load[worker] / worker.declaration.capacity, default=None)
    if best and queued_at and queued_at in suitable and (has_room(queued_at, load) or not has_room(best, load)):
        return queued_at
    return best


def has_room(worker: WorkerInfo, load: Counter[WorkerInfo]) -> bool:
    return load[worker] < worker.declaration.capacity
