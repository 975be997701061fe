"""Has turns and calls wait until their checkout is on a worker that suits them."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from hub.core.clock import Clock
from hub.core.tasks import Tasks
from hub.engine.turns.run import TurnRun
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.folders import SharedFolder
from hub.execution.runner.local.locator import CheckoutLocator
from hub.workers.hub_side.assignments import Assignment, worker_with_folder
from hub.workers.hub_side.hostings import Hostings
from hub.workers.hub_side.roster import ConnectedWorker, Roster
from hub.workers.hub_side.workflows import Workflows
from hub.workers.wire import Requirements
from hub.workers.workflow import Move, own_queue

_CALL_WAIT_SECONDS = 60
_UNMENTIONED_WAIT_SECONDS = 0.5


@dataclass(eq=False)
class _Turn:
    run: TurnRun
    requirements: Requirements
    assignment: Assignment | None = None
    """This is set once the worker has given the turn a slot."""
    is_queued: bool = False


@dataclass
class Assignments:
    """Gives each turn and call its checkout's assignment, and interrupts a turn whose assignment is lost."""

    _hostings: Hostings
    _roster: Roster
    _workflows: Workflows
    _locator: CheckoutLocator
    _clock: Clock
    _turns: dict[str, _Turn] = field(default_factory=dict)
    _tasks: Tasks = field(default_factory=Tasks)

    @property
    def turns_at_work(self) -> Counter[ConnectedWorker]:
        working = (turn for turn in self._turns.values() if not turn.run.slot.is_waiting)
        return Counter(turn.assignment.worker for turn in working if turn.assignment)

    @property
    def queued(self) -> int:
        return sum(turn.is_queued for turn in self._turns.values())

    def is_open(self, checkout: Checkout) -> bool:
        assignment = self._hostings.assignment_of(checkout.id)
        return assignment is not None and assignment.is_set_up

    async def can_run_on_worker(self, checkout: Checkout) -> bool:
        """The operator's own folder cannot, nor can one that the hub made before it had workers."""
        async with self._locator.of(checkout) as storage:
            return not isinstance(storage, SharedFolder) and not await self._locator.has_folder(checkout)

    def host_of(self, run: TurnRun) -> str:
        turn = self._turns.get(run.session.checkout_id)
        return turn.assignment.worker.declaration.process_id if turn and turn.assignment else ""

    def is_outside_turn(self, checkout: Checkout) -> bool:
        """Says whether the caller is anything other than the checkout's running turn."""
        turn = self._turns.get(checkout.id)
        return not (turn and turn.run.task is asyncio.current_task())

    @asynccontextmanager
    async def during(self, run: TurnRun, requirements: Requirements) -> AsyncIterator[None]:
        """Tracks a turn. It keeps the assignment that its first call gets."""
        checkout_id = run.session.checkout_id
        turn = _Turn(run, requirements)
        self._turns[checkout_id] = turn
        run.slot.on_waiting = partial(self._on_waiting, turn)
        try:
            with self._hostings.using(checkout_id):
                yield
        finally:
            del self._turns[checkout_id]
            turn.assignment = None
            if assignment := self._hostings.assignment_of(checkout_id):
                self._tasks.start(_hold_slot(assignment, False))

    @asynccontextmanager
    async def of(self, checkout: Checkout, only_if_hosted: bool = False) -> AsyncIterator[Assignment | None]:
        """Yields the checkout's assignment, ready for calls, or None if the hub itself must handle the checkout.

        With `only_if_hosted`, no new worker is sought, and None is yielded if no connected worker has the folder.
        """
        with self._hostings.using(checkout.id):
            if not (self.is_open(checkout) or await self.can_run_on_worker(checkout)):
                assignment = None
            elif self.is_outside_turn(checkout):
                assignment = await self._for_call(checkout, only_if_hosted)
            else:
                assignment = await self._for_turn(checkout, self._turns[checkout.id], only_if_hosted)
            if assignment:
                await assignment.set_up()
            yield assignment

    def on_assignment(self, assignment: Assignment) -> None:
        turn = self._turns.get(assignment.checkout.id)
        if not turn:
            # The worker set a slot aside as it took the offer, for a turn that may have ended since.
            self._tasks.start(_hold_slot(assignment, False))
        elif turn.assignment is assignment:
            turn.run.interrupt()
            if turn.run.stopped_as:
                turn.run.message.note(
                    f"The worker {assignment.worker.name} did not confirm the stop, so the agent may keep "
                    "running until that worker learns of it. Its latest changes are not on the branch."
                )

    async def _for_call(self, checkout: Checkout, only_if_hosted: bool) -> Assignment | None:
        """A call outside a turn is short, so it needs no slot."""
        try:
            async with self._clock.timeout(_CALL_WAIT_SECONDS):
                return await self._connected(checkout, None, only_if_hosted)
        except TimeoutError:
            cause = self._workflows.problem or "Start one with `nightdesk worker`, or ask again when one is free."
            raise RunnerError(Failure.NO_WORKER, f"No worker accepted this within a minute. {cause}") from None

    async def _for_turn(self, checkout: Checkout, turn: _Turn, only_if_hosted: bool) -> Assignment | None:
        while not turn.assignment:
            if not (assignment := await self._connected(checkout, turn, only_if_hosted)):
                break
            name = assignment.worker.name
            show = partial(self._show_wait, turn, f"room on the worker {name}")
            timer = self._clock.call_later(_UNMENTIONED_WAIT_SECONDS, show)
            try:
                # A worker that is lost meanwhile has done nothing yet, so the turn just waits again.
                with suppress(RunnerError):
                    is_fit = turn.requirements in assignment.worker.declaration.met_requirements
                    if not (is_fit and await assignment.runner.wait_for_slot()):
                        reason = f"{name} is draining." if is_fit else f"It leaves {name}, for {turn.requirements}."
                        self._hostings.start(checkout, turn.requirements.queue(self._workflows.group), Move(reason))
                    elif not assignment.peer.closed.is_set():
                        turn.assignment = assignment
            finally:
                timer.cancel()
        if turn.is_queued:
            turn.is_queued = False
            turn.run.message.set_activity("Getting ready")
        return turn.assignment

    async def _connected(self, checkout: Checkout, turn: _Turn | None, only_if_hosted: bool) -> Assignment | None:
        """Waits for the checkout's assignment, and starts a workflow unless one is already seeking it."""
        if assignment := self._hostings.assignment_of(checkout.id):
            return assignment
        last_worker = await worker_with_folder(checkout)
        queue = (turn.requirements if turn else Requirements()).queue(self._workflows.group)
        if only_if_hosted:
            await self._roster.wait_for_return(last_worker)
            queue = queue if turn else own_queue(self._workflows.group, last_worker)
        while not (assignment := self._hostings.assignment_of(checkout.id)):
            if only_if_hosted and last_worker not in self._roster.workers:
                return None
            hosting = self._hostings.by_checkout.get(checkout.id)
            if not hosting or (turn and hosting.queue != queue):
                reason = f"Its folder is on {last_worker}." if last_worker else "It is new."
                self._hostings.start(checkout, queue, Move(reason, last_worker))
            if turn:
                self._show_wait(turn, self._cause_of_wait(turn, last_worker))
            await self._roster.changes.wait()
        return assignment

    def _cause_of_wait(self, turn: _Turn, last_worker: str) -> str:
        if self._workflows.problem:
            return "Temporal, which the hub cannot reach"
        declared = (worker.declaration for worker in self._roster.workers.values())
        if not any(turn.requirements in each.met_requirements and not each.draining for each in declared):
            return str(turn.requirements)
        return f"the worker {last_worker}, or room on another" if last_worker else "room on a worker"

    def _show_wait(self, turn: _Turn, cause: str) -> None:
        turn.is_queued = True
        turn.run.message.set_activity(f"Waiting for {cause}")

    def _on_waiting(self, turn: _Turn) -> None:
        """Frees the worker's slot while the turn waits, as a parent could otherwise keep its own subagents out."""
        if turn.assignment:
            self._tasks.start(_hold_slot(turn.assignment, not turn.run.slot.is_waiting))


async def _hold_slot(assignment: Assignment, is_held: bool) -> None:
    with suppress(RunnerError):
        await assignment.runner.hold_slot(is_held)
