"""Which worker a checkout goes to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from hub.workers.hub_side.visits import WorkerInfo


@dataclass(frozen=True, slots=True)
class Need:
    agent: str | None = None
    sandbox: bool = False
    is_turn: bool = False
    """Anything else is an errand: short, and with no claim on capacity."""

    def is_met_by(self, member: WorkerInfo) -> bool:
        if self.is_turn and member.draining:
            return False
        if self.agent is None:
            return True
        offer = member.offer(self.agent)
        return offer is not None and (offer.sandboxed or not self.sandbox)

    def __str__(self) -> str:
        return f"a worker that has {self.agent}{' in a sandbox' * self.sandbox}" if self.agent else "a worker"


def choose(
    need: Need,
    members: Collection[WorkerInfo],
    load: Counter[WorkerInfo],
    home: str | None,
    queued_at: WorkerInfo | None,
) -> WorkerInfo | None:
    """The worker that has the folder, however busy. Or else the least busy, unless that is only another queue."""
    able = [member for member in members if need.is_met_by(member)]
    if own := next((member for member in able if member.name == home), None):
        return own
    able = [member for member in able if not member.draining]
    best = min(able, key=lambda member: load[member] / member.declared.capacity, default=None)
    if best and queued_at and queued_at in able and (has_room(queued_at, load) or not has_room(best, load)):
        return queued_at
    return best


def has_room(member: WorkerInfo, load: Counter[WorkerInfo]) -> bool:
    return load[member] < member.declared.capacity
