"""Gives each checkout a visit on a worker, for as long as a turn or a call needs one."""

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
from hub.workers.hub_side.choosing import Need, choose, has_room
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.visits import Visit, WorkerInfo
from hub.workers.wire import Arrival

_LINGER = 600
"""Seconds for which an idle visit keeps a seat that nobody else wants, so that its next turn needs no Temporal."""
_LAST_ERRANDS = 2
"""Seconds that an idle visit gets on a draining worker, as a stopped turn's work is saved just after the turn."""
_ERRAND_PATIENCE = 60


@dataclass(eq=False)
class _Turn:
    run: TurnRun
    need: Need
    visit: Visit | None = None
    is_waiting: bool = False


class _NotHeld(Exception):
    """The worker that has the folder is gone, or none has it."""


class Placement:
    def __init__(self, roster: Roster, arrival: Callable[[Checkout, bool], Awaitable[Arrival]], clock: Clock) -> None:
        self._roster = roster
        self._arrival = arrival
        self._clock = clock
        self._turns: dict[str, _Turn] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._news = asyncio.Event()
        self.visits: dict[str, Visit] = {}
        """The open ones, by checkout, longest idle first."""

    @property
    def load(self) -> Counter[WorkerInfo]:
        """Turns that have a seat or are queued for one."""
        return Counter(visit.member for visit in self.visits.values() if visit.seated and visit.users)

    @property
    def waiting(self) -> int:
        return sum(turn.is_waiting for turn in self._turns.values())

    def is_open(self, checkout: Checkout) -> bool:
        return checkout.id in self.visits and self.visits[checkout.id].has_arrived

    def host_of(self, run: TurnRun) -> WorkerInfo | None:
        turn = self._turns.get(run.session.checkout_id)
        return turn.visit.member if turn and turn.visit else None

    def is_errand(self, checkout: Checkout) -> bool:
        """Whether the caller is anyone but the checkout's running turn."""
        turn = self._turns.get(checkout.id)
        return not (turn and turn.run.task is asyncio.current_task())

    def close(self) -> None:
        for visit in list(self.visits.values()):
            visit.close()

    @asynccontextmanager
    async def during(self, run: TurnRun, need: Need) -> AsyncIterator[None]:
        """A turn keeps the visit that its first call opens, and is interrupted if that is lost."""
        turn = self._turns[run.session.checkout_id] = _Turn(run, need)
        run.slot.on_waiting = self._announce
        try:
            yield
        finally:
            del self._turns[run.session.checkout_id]
            if turn.visit:
                self._release(turn.visit)

    @asynccontextmanager
    async def visit(self, checkout: Checkout, if_held: bool) -> AsyncIterator[Visit | None]:
        """`if_held` seeks no new worker, and gives None where no living one has the folder."""
        turn = None if self.is_errand(checkout) else self._turns[checkout.id]
        try:
            async with self._clock.timeout(None if turn else _ERRAND_PATIENCE):
                visit = await self._connected(checkout, turn, if_held)
        except TimeoutError:
            cause = self._roster.problem or "Start one with `nightdesk worker`, or ask again when one is free."
            raise RunnerError(Failure.NO_WORKER, f"No worker took this up in a minute. {cause}") from None
        except _NotHeld:
            visit = None
        if not visit:
            yield None
            return
        try:
            await self._arrive(visit)
            yield visit
        finally:
            self._release(visit)

    def review(self) -> None:
        """Follows any change: ends the visits that may not stay, and has those that wait choose again."""
        for visit in list(self.visits.values()):
            if self._roster.members.get(visit.member.name) is not visit.member:
                visit.close()
            elif visit.member.draining and not visit.users:
                self._clock.call_later(_LAST_ERRANDS, partial(_close_if_idle, visit))
        for member in self._roster.members.values():
            seated = [visit for visit in self.visits.values() if visit.member is member and visit.seated]
            for visit in [each for each in seated if not each.users][: max(0, len(seated) - member.declared.capacity)]:
                visit.close()
        self._announce()

    async def _connected(self, checkout: Checkout, turn: _Turn | None, if_held: bool) -> Visit:
        """The caller must release it."""
        if turn and turn.visit:
            return self._use(turn.visit)
        if if_held and not self.is_open(checkout):
            self._require(await _last_worker(checkout))
        async with self._locks.setdefault(checkout.id, asyncio.Lock()):
            visit = self.visits.get(checkout.id)
            if visit and turn and not (turn.need.is_met_by(visit.member) and (visit.seated or visit.users)):
                visit.close()
                visit = None
            visit = self._use(visit) if visit else await self._open(checkout, turn, if_held)
            if turn:
                turn.visit = self._use(visit)
            return visit

    def _require(self, home: str | None) -> None:
        if home not in self._roster.members:
            raise _NotHeld

    async def _open(self, checkout: Checkout, turn: _Turn | None, if_held: bool) -> Visit:
        need = turn.need if turn else Need()
        home = await _last_worker(checkout)
        visit: Visit | None = None
        try:
            while not (visit and visit.is_connected and not visit.closed.is_set()):
                if if_held:
                    self._require(home)
                visit = self._queue(checkout, turn, need, home, visit)
                if turn:
                    self._explain(turn, visit)
                await self._news.wait()
        except BaseException:
            if visit:
                visit.close()
            raise
        finally:
            if turn:
                turn.is_waiting = False
                turn.run.message.doing("Getting ready")
        return visit

    def _queue(
        self, checkout: Checkout, turn: _Turn | None, need: Need, home: str | None, queued: Visit | None
    ) -> Visit | None:
        """The visit that is queued, or else one at a better place."""
        queued = None if queued and queued.closed.is_set() else queued
        load = self.load - Counter([queued.member] if queued and queued.seated else [])
        members = self._roster.members.values() if self._roster.is_known else ()
        spare = self._spare_seats(turn)
        member = choose(need, members, load - spare, home, queued.member if queued else None)
        seated = bool(member and turn and (has_room(member, load) or not spare[member]))
        if queued and queued.member is member and (seated or not queued.seated):
            return queued
        if queued:
            queued.close()
        if not member:
            return None
        visit = self.visits[checkout.id] = self._use(Visit(checkout, member, seated, self._visit_changed))
        self._roster.send(visit)
        self.review()
        return visit

    def _spare_seats(self, turn: _Turn | None) -> Counter[WorkerInfo]:
        """How many more turns each worker takes with no seat: one for each turn there that waits.

        A waiting turn keeps its seat, as its agent still runs. Such turns could otherwise fill every seat.
        """
        waiting: Counter[WorkerInfo] = Counter()
        unseated: Counter[WorkerInfo] = Counter()
        for checkout_id, other in self._turns.items():
            if other is turn or not (visit := self.visits.get(checkout_id)):
                continue
            if other.visit and other.run.slot.is_waiting:
                waiting[visit.member] += 1
            if not visit.seated:
                unseated[visit.member] += 1
        return waiting - unseated

    def _explain(self, turn: _Turn, queued: Visit | None) -> None:
        turn.is_waiting = True
        if self._roster.problem or not self._roster.is_known:
            reason = "Temporal, which the hub cannot reach"
        elif not queued:
            reason = str(turn.need)
        elif self.load[queued.member] > queued.member.declared.capacity:
            reason = f"room on the worker {queued.member.name}"
        else:
            reason = f"the worker {queued.member.name}"
        turn.run.message.doing(f"Waiting for {reason}")

    async def _arrive(self, visit: Visit) -> None:
        async with visit.arriving:
            if visit.has_arrived:
                return
            name = visit.member.name
            former = await _last_worker(visit.checkout)
            await visit.runner.arrive(arrival := await self._arrival(visit.checkout, former != name))
            if former != name:
                await CheckoutRow.filter(id=visit.checkout.id).update(worker=name)
            if former and former != name:
                kept = "from its last saved work" if arrival.origin else "in an empty folder"
                visit.notes = (f"The worker {former} could not go on with this, so {name} took over, {kept}.",)
            visit.has_arrived = True

    def _use(self, visit: Visit) -> Visit:
        visit.users += 1
        if visit.expiry:
            visit.expiry.cancel()
            visit.expiry = None
        return visit

    def _release(self, visit: Visit) -> None:
        visit.users -= 1
        if visit.users or visit.closed.is_set():
            return
        if visit.seated:
            visit.expiry = self._clock.call_later(_LINGER, visit.close)
            self.visits[visit.checkout.id] = self.visits.pop(visit.checkout.id)
            self.review()
        else:
            visit.close()

    def _visit_changed(self, visit: Visit) -> None:
        if visit.closed.is_set():
            del self.visits[visit.checkout.id]
            if visit.expiry:
                visit.expiry.cancel()
            if (turn := self._turns.get(visit.checkout.id)) and turn.visit is visit:
                turn.run.interrupt()
                if turn.run.stopped_as:
                    turn.run.message.note(
                        f"The worker {visit.member.name} did not confirm the stop, so the agent may run on until that "
                        "worker hears of it. Its latest changes are not on the branch."
                    )
        self._announce()

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


def _close_if_idle(visit: Visit) -> None:
    if not visit.users:
        visit.close()


async def _last_worker(checkout: Checkout) -> str | None:
    row = await CheckoutRow.get_or_none(id=checkout.id).only("id", "worker")
    return row.worker if row else None
