"""Assigns each checkout to a worker for as long as a turn or a call needs it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from hub.core.clock import Clock
from hub.engine.turns.run import TurnRun
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import Failure, RunnerError
from hub.store.models import CheckoutRow
from hub.workers.hub_side.assignments import Assignment, WorkerInfo
from hub.workers.hub_side.registry import WorkerRegistry
from hub.workers.hub_side.selection import WorkerRequirements, choose_worker, has_room
from hub.workers.wire import CheckoutSetup

_IDLE_SECONDS = 600
"""An idle assignment keeps its slot this many seconds unless another turn wants it.

Its next turn then needs no call to Temporal.
"""
_DRAINING_IDLE_SECONDS = 2
"""An idle assignment on a draining worker stays open this many seconds.

The reason is that a stopped turn's work is saved just after the turn ends.
"""
_CALL_WAIT_SECONDS = 60


@dataclass(eq=False)
class _Turn:
    run: TurnRun
    requirements: WorkerRequirements
    assignment: Assignment | None = None
    is_waiting: bool = False


class _NotHosted(Exception):
    """No live worker has the checkout's folder."""


class Placement:
    """This opens, shares and closes the assignments of checkouts to workers."""

    def __init__(
        self,
        registry: WorkerRegistry,
        describe_setup: Callable[[Checkout, bool], Awaitable[CheckoutSetup]],
        clock: Clock,
    ) -> None:
        self._registry = registry
        self._describe_setup = describe_setup
        self._clock = clock
        self._turns: dict[str, _Turn] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._change = asyncio.Event()
        self.assignments: dict[str, Assignment] = {}
        """This holds the open assignments by checkout id. The one that has been idle longest comes first."""

    @property
    def load(self) -> Counter[WorkerInfo]:
        """Counts, for each worker, the turns that have a slot or are queued for one."""
        return Counter(
            assignment.worker for assignment in self.assignments.values() if assignment.uses_slot and assignment.users
        )

    @property
    def waiting(self) -> int:
        return sum(turn.is_waiting for turn in self._turns.values())

    def is_open(self, checkout: Checkout) -> bool:
        return checkout.id in self.assignments and self.assignments[checkout.id].is_set_up

    def host_of(self, run: TurnRun) -> WorkerInfo | None:
        turn = self._turns.get(run.session.checkout_id)
        return turn.assignment.worker if turn and turn.assignment else None

    def is_outside_turn(self, checkout: Checkout) -> bool:
        """Says whether the caller is anything other than the checkout's running turn."""
        turn = self._turns.get(checkout.id)
        return not (turn and turn.run.task is asyncio.current_task())

    def close(self) -> None:
        for assignment in list(self.assignments.values()):
            assignment.close()

    @asynccontextmanager
    async def during(self, run: TurnRun, requirements: WorkerRequirements) -> AsyncIterator[None]:
        """Tracks a turn. It keeps the assignment that its first call opens, and is interrupted if that is lost."""
        turn = _Turn(run, requirements)
        self._turns[run.session.checkout_id] = turn
        run.slot.on_waiting = self._wake_waiters
        try:
            yield
        finally:
            del self._turns[run.session.checkout_id]
            if turn.assignment:
                self._release(turn.assignment)

    @asynccontextmanager
    async def assignment_for(self, checkout: Checkout, only_if_hosted: bool) -> AsyncIterator[Assignment | None]:
        """Yields the checkout's assignment, ready for calls, and opens one if necessary.

        With `only_if_hosted`, no new worker is chosen, and None is yielded if no live worker has the folder.
        """
        turn = None if self.is_outside_turn(checkout) else self._turns[checkout.id]
        try:
            async with self._clock.timeout(None if turn else _CALL_WAIT_SECONDS):
                assignment = await self._acquire(checkout, turn, only_if_hosted)
        except TimeoutError:
            cause = self._registry.problem or "Start one with `nightdesk worker`, or ask again when one is free."
            raise RunnerError(Failure.NO_WORKER, f"No worker accepted this within a minute. {cause}") from None
        except _NotHosted:
            assignment = None
        if not assignment:
            yield None
            return
        try:
            await self._set_up(assignment)
            yield assignment
        finally:
            self._release(assignment)

    def reconcile(self) -> None:
        """Runs after any change. Closes the assignments that must end, and has waiting callers choose again."""
        for assignment in list(self.assignments.values()):
            if self._registry.workers.get(assignment.worker.name) is not assignment.worker:
                assignment.close()
            elif assignment.worker.draining and not assignment.users:
                self._clock.call_later(_DRAINING_IDLE_SECONDS, partial(_close_if_idle, assignment))
        for worker in self._registry.workers.values():
            with_slot = [
                assignment
                for assignment in self.assignments.values()
                if assignment.worker is worker and assignment.uses_slot
            ]
            idle = [assignment for assignment in with_slot if not assignment.users]
            excess = max(0, len(with_slot) - worker.declaration.capacity)
            for assignment in idle[:excess]:
                assignment.close()
        self._wake_waiters()

    async def _acquire(self, checkout: Checkout, turn: _Turn | None, only_if_hosted: bool) -> Assignment:
        """Returns an assignment that its worker has connected to. The caller must release it."""
        if turn and turn.assignment:
            return self._use(turn.assignment)
        if only_if_hosted and not self.is_open(checkout):
            self._require_alive(await _last_worker(checkout))
        async with self._locks.setdefault(checkout.id, asyncio.Lock()):
            assignment = self.assignments.get(checkout.id)
            if assignment and turn:
                is_usable = turn.requirements.is_met_by(assignment.worker) and (
                    assignment.uses_slot or assignment.users > 0
                )
                if not is_usable:
                    assignment.close()
                    assignment = None
            assignment = self._use(assignment) if assignment else await self._open(checkout, turn, only_if_hosted)
            if turn:
                turn.assignment = self._use(assignment)
            return assignment

    def _require_alive(self, folder_holder: str | None) -> None:
        if folder_holder not in self._registry.workers:
            raise _NotHosted

    async def _open(self, checkout: Checkout, turn: _Turn | None, only_if_hosted: bool) -> Assignment:
        """Queues a new assignment and waits for its worker to connect. It chooses again after each change."""
        requirements = turn.requirements if turn else WorkerRequirements()
        folder_holder = await _last_worker(checkout)
        assignment: Assignment | None = None
        try:
            while not (assignment and assignment.is_connected and not assignment.closed.is_set()):
                if only_if_hosted:
                    self._require_alive(folder_holder)
                assignment = self._queue(checkout, turn, requirements, folder_holder, assignment)
                if turn:
                    self._show_waiting_reason(turn, assignment)
                await self._change.wait()
        except BaseException:
            if assignment:
                assignment.close()
            raise
        finally:
            if turn:
                turn.is_waiting = False
                turn.run.message.set_activity("Getting ready")
        return assignment

    def _queue(
        self,
        checkout: Checkout,
        turn: _Turn | None,
        requirements: WorkerRequirements,
        folder_holder: str | None,
        queued: Assignment | None,
    ) -> Assignment | None:
        """Returns the queued assignment, or replaces it with one on a better worker. None means no worker fits."""
        if queued and queued.closed.is_set():
            queued = None
        load = self.load
        if queued and queued.uses_slot:
            # The assignment must not count as load against itself.
            load -= Counter([queued.worker])
        workers = self._registry.workers.values() if self._registry.is_loaded else ()
        spare = self._extra_slots(turn)
        worker = choose_worker(requirements, workers, load - spare, folder_holder, queued.worker if queued else None)
        uses_slot = bool(worker and turn and (has_room(worker, load) or not spare[worker]))
        if queued and queued.worker is worker and (uses_slot or not queued.uses_slot):
            return queued
        if queued:
            queued.close()
        if not worker:
            return None
        assignment = self._use(Assignment(checkout, worker, uses_slot, self._on_assignment_changed))
        self.assignments[checkout.id] = assignment
        self._registry.dispatch(assignment)
        self.reconcile()
        return assignment

    def _extra_slots(self, turn: _Turn | None) -> Counter[WorkerInfo]:
        """Counts how many more turns each worker may run without a slot: one for each turn there that waits.

        A waiting turn keeps its slot, because its agent is still running. Such turns could otherwise fill every slot.
        """
        waiting: Counter[WorkerInfo] = Counter()
        without_slot: Counter[WorkerInfo] = Counter()
        for checkout_id, other in self._turns.items():
            if other is turn or not (assignment := self.assignments.get(checkout_id)):
                continue
            if other.assignment and other.run.slot.is_waiting:
                waiting[assignment.worker] += 1
            if not assignment.uses_slot:
                without_slot[assignment.worker] += 1
        return waiting - without_slot

    def _show_waiting_reason(self, turn: _Turn, queued: Assignment | None) -> None:
        turn.is_waiting = True
        if self._registry.problem or not self._registry.is_loaded:
            reason = "Temporal, which the hub cannot reach"
        elif not queued:
            reason = str(turn.requirements)
        elif self.load[queued.worker] > queued.worker.declaration.capacity:
            reason = f"room on the worker {queued.worker.name}"
        else:
            reason = f"the worker {queued.worker.name}"
        turn.run.message.set_activity(f"Waiting for {reason}")

    async def _set_up(self, assignment: Assignment) -> None:
        """Sets the checkout up on its worker, once for each assignment, and records which worker has it."""
        async with assignment.setup_lock:
            if assignment.is_set_up:
                return
            name = assignment.worker.name
            previous_worker = await _last_worker(assignment.checkout)
            setup = await self._describe_setup(assignment.checkout, previous_worker != name)
            await assignment.runner.set_up(setup)
            if previous_worker != name:
                await CheckoutRow.filter(id=assignment.checkout.id).update(worker=name)
            if previous_worker and previous_worker != name:
                starting_point = "from its last saved work" if setup.repository else "in an empty folder"
                assignment.notes = (
                    f"The worker {previous_worker} could not continue, so {name} took over, {starting_point}.",
                )
            assignment.is_set_up = True

    def _use(self, assignment: Assignment) -> Assignment:
        assignment.users += 1
        if assignment.expiry:
            assignment.expiry.cancel()
            assignment.expiry = None
        return assignment

    def _release(self, assignment: Assignment) -> None:
        assignment.users -= 1
        if assignment.users or assignment.closed.is_set():
            return
        if assignment.uses_slot:
            assignment.expiry = self._clock.call_later(_IDLE_SECONDS, assignment.close)
            # Moving it to the end keeps the assignments in the order in which they became idle.
            self.assignments[assignment.checkout.id] = self.assignments.pop(assignment.checkout.id)
            self.reconcile()
        else:
            assignment.close()

    def _on_assignment_changed(self, assignment: Assignment) -> None:
        if assignment.closed.is_set():
            del self.assignments[assignment.checkout.id]
            if assignment.expiry:
                assignment.expiry.cancel()
            if (turn := self._turns.get(assignment.checkout.id)) and turn.assignment is assignment:
                turn.run.interrupt()
                if turn.run.stopped_as:
                    turn.run.message.note(
                        f"The worker {assignment.worker.name} did not confirm the stop, so the agent may keep "
                        "running until that worker learns of it. Its latest changes are not on the branch."
                    )
        self._wake_waiters()

    def _wake_waiters(self) -> None:
        self._change.set()
        self._change = asyncio.Event()


def _close_if_idle(assignment: Assignment) -> None:
    if not assignment.users:
        assignment.close()


async def _last_worker(checkout: Checkout) -> str | None:
    row = await CheckoutRow.get_or_none(id=checkout.id).only("id", "worker")
    return row.worker if row else None
