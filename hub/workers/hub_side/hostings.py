"""Keeps a workflow running for each checkout that is needed, and lets one worker at a time hold the checkout."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from hub.core.clock import Clock, Timer
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.locator import CheckoutLocator
from hub.workers.hub_side.assignments import Assignment
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.workflows import Workflows
from hub.workers.peer import Peer
from hub.workers.wire import MOVE, WorkerTerms
from hub.workers.workflow import HostingRequest, Move, Offer

_IDLE_SECONDS = 600
"""An idle checkout stays connected this long, so that its next turn needs no call to Temporal."""
_LINGER_SECONDS = 2
"""A stopped turn's work is saved just after its end, and a turn that lost its worker begins again just after."""


@dataclass(eq=False)
class Hosting:
    """The hub's need to have one checkout on a worker. It outlasts the loss of a worker."""

    id: str
    checkout: Checkout
    queue: str
    first_move: Move
    attempt: int = 0
    """The number of the latest attempt that the hub accepted."""
    assignment: Assignment | None = None
    expiry: Timer | None = None
    following: asyncio.Task[None] | None = None


@dataclass
class Hostings:
    """Starts and ends the hostings, and decides on each worker that comes with an offer from Temporal."""

    _workflows: Workflows
    _roster: Roster
    _locator: CheckoutLocator
    _terms: WorkerTerms
    _clock: Clock
    _users: Counter[str] = field(default_factory=Counter)
    by_checkout: dict[str, Hosting] = field(default_factory=dict)
    on_assignment: Callable[[Assignment], None] = field(init=False)
    """Called when an assignment has been opened, and when it has been closed."""

    def assignment_of(self, checkout_id: str) -> Assignment | None:
        hosting = self.by_checkout.get(checkout_id)
        return hosting.assignment if hosting else None

    @contextmanager
    def using(self, checkout_id: str) -> Iterator[None]:
        """Keeps the checkout's hosting from ending as idle."""
        self._users[checkout_id] += 1
        self._reset_expiry(checkout_id)
        try:
            yield
        finally:
            self._users -= Counter([checkout_id])
            self._reset_expiry(checkout_id)

    def start(self, checkout: Checkout, queue: str, first_move: Move) -> None:
        self.end(checkout.id, first_move.reason)
        hosting = Hosting(secrets.token_hex(16), checkout, queue, first_move)
        self.by_checkout[checkout.id] = hosting
        hosting.following = asyncio.create_task(self._follow(hosting))

    def end(self, checkout_id: str, reason: str) -> None:
        """The workflow ends with the worker's connection, or else when the hub declines its next offer."""
        if not (hosting := self.by_checkout.pop(checkout_id, None)):
            return
        for pending in (hosting.expiry, hosting.following):
            if pending:
                pending.cancel()
        if hosting.assignment:
            hosting.assignment.peer.close(MOVE.dump_json(Move(reason, is_final=True)))
        self._roster.changes.notify()

    def close(self) -> None:
        for checkout_id in list(self.by_checkout):
            self.end(checkout_id, "The hub has stopped.")

    def on_workers_changed(self) -> None:
        for checkout_id, hosting in list(self.by_checkout.items()):
            if assignment := hosting.assignment:
                if assignment.worker.peer.closed.is_set():
                    assignment.peer.close()
                elif assignment.worker.declaration.draining:
                    self._reset_expiry(checkout_id)
        self._roster.changes.notify()

    async def decide(self, offer: Offer, name: str, peer: Peer) -> Assignment | None:
        """Accepts the offer, or closes the connection with what the workflow is to do next."""
        hosting = self._find(offer)
        if hosting and not self._users[hosting.checkout.id]:
            self.end(hosting.checkout.id, "It is idle, so it stays where it is until its next turn.")
        held = hosting.assignment if hosting else None
        # Temporal may have lost touch with a worker that is still at work for the hub.
        if held and await self._answers(held):
            move = Move(f"{held.worker.name} is still at work on it.", held.worker.name)
        elif not (hosting := self._find(offer)):
            move = Move("The hub no longer needs it.", is_final=True)
        elif offer.attempt <= hosting.attempt or name not in self._roster.workers:
            move = Move(f"{name} came too late.")
        else:
            if hosting.assignment:
                hosting.assignment.peer.close()
            assignment = Assignment(hosting.checkout, self._roster.workers[name], peer, self._locator)
            peer.on_close = partial(self._on_assignment, hosting, assignment)
            hosting.attempt = offer.attempt
            self._on_assignment(hosting, assignment)
            return assignment
        peer.close(MOVE.dump_json(move))
        return None

    def _find(self, offer: Offer) -> Hosting | None:
        return next((hosting for hosting in self.by_checkout.values() if hosting.id == offer.hosting), None)

    async def _answers(self, assignment: Assignment) -> bool:
        with suppress(TimeoutError, RunnerError):
            async with self._clock.timeout(self._terms.lease / 6):
                await assignment.runner.ping()
                return True
        return False

    async def _follow(self, hosting: Hosting) -> None:
        """Starts the workflow, and starts it again whenever it ends, or Temporal has been away."""
        terms = self._terms
        move = hosting.first_move
        while True:
            request = HostingRequest(hosting.id, terms.group, hosting.queue, terms.lease, hosting.attempt + 1, move)
            await self._workflows.run(hosting.checkout.id, request)
            await self._clock.sleep(1)
            holder = hosting.assignment.worker.name if hosting.assignment else hosting.first_move.worker
            move = Move("The last run ended, or Temporal was away.", holder)

    def _on_assignment(self, hosting: Hosting, assignment: Assignment) -> None:
        hosting.assignment = None if assignment.peer.closed.is_set() else assignment
        self._reset_expiry(hosting.checkout.id)
        self.on_assignment(assignment)
        self._roster.changes.notify()

    def _reset_expiry(self, checkout_id: str) -> None:
        if not (hosting := self.by_checkout.get(checkout_id)):
            return
        if hosting.expiry:
            hosting.expiry.cancel()
        if self._users[checkout_id]:
            return
        worker = hosting.assignment.worker if hosting.assignment else None
        seconds = _IDLE_SECONDS if worker and not worker.declaration.draining else _LINGER_SECONDS
        reason = f"It is idle, and its folder stays on {worker.name}." if worker else "Nothing waits for it."
        hosting.expiry = self._clock.call_later(seconds, partial(self.end, checkout_id, reason))
