"""The runner of a hub with workers. What needs the operator's folder or credentials stays with the local one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

from hub.core.clock import Clock
from hub.core.messages import File
from hub.core.questions import QuestionAnswer
from hub.engine.turns.checkouts import as_checkout
from hub.execution.runner.checkouts import (
    Checkout,
    Comparison,
    Diff,
    FolderSave,
    Prepared,
    Retirement,
    SavePoint,
    Snapshot,
    SyncResult,
    Undone,
)
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.probes import Assessment, HttpProbe, Probe, ProbeResult
from hub.execution.runner.protocol import Runner
from hub.execution.runner.remotes import Change, Pushed, Remote
from hub.execution.runner.turns import (
    AgentStatus,
    LateTurn,
    Notice,
    OpenedSession,
    PermissionAnswer,
    SessionRequest,
    TurnEvent,
    TurnRequest,
)
from hub.execution.runner.verification import VerifyRequest
from hub.proof.report import Report
from hub.settings.work import AgentSettings
from hub.store.models import CheckoutRow
from hub.workers.hub_side.choosing import Need
from hub.workers.hub_side.origins import HubRepositories
from hub.workers.hub_side.placement import Placement
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.visits import Visit

log = logging.getLogger(__name__)

_STOP_PATIENCE = 10
"""Seconds. A worker that is well stops any agent within seven."""


class RemoteRunner:
    def __init__(
        self,
        local: Runner,
        origins: HubRepositories,
        placement: Placement,
        roster: Roster,
        agents: Mapping[str, AgentSettings],
        clock: Clock,
    ) -> None:
        self._agents = agents
        self._clock = clock
        self._local = local
        self._origins = origins
        self._placement = placement
        self._roster = roster
        self._visit_of: WeakValueDictionary[str, Visit] = WeakValueDictionary()
        """By session, and by turn."""
        self.notices: asyncio.Queue[Notice] = asyncio.Queue()
        """From the workers, and from the local runner."""

    def need(self, agent: str | None, is_foreign: bool) -> Need:
        settings = self._agents.get(agent or "")
        return Need(agent, is_foreign or (settings is not None and settings.sandbox == "required"))

    async def agents(self) -> tuple[AgentStatus, ...]:
        return tuple(map(self._on_workers, await self._local.agents()))

    async def prepare(self, checkout: Checkout) -> Prepared:
        # A look at the diff must not cost the session the folder on a worker that is only restarting.
        async with self._visit(checkout, if_held=self._placement.is_errand(checkout)) as visit:
            if not visit and await self._origins.can_travel(checkout):
                return await self._origins.outline(checkout)
            if not visit:
                return await self._local.prepare(checkout)
            prepared = await visit.runner.prepare(checkout)
            notes = visit.notes
            visit.notes = ()
            return replace(prepared, notes=notes + prepared.notes)

    async def save(
        self, checkout: Checkout, commit_message: str | None = None, during_turn: bool = False
    ) -> Snapshot | None:
        async with self._at(checkout, if_held=commit_message is None) as runner:
            return await runner.save(checkout, commit_message, during_turn)

    async def save_folder(self, checkout: Checkout) -> FolderSave | None:
        async with self._at(checkout, if_held=True) as runner:
            return await runner.save_folder(checkout)

    async def compare_saves(self, checkout: Checkout, before: SavePoint, after: SavePoint) -> Comparison:
        # The hub has every commit that was saved. The saves of a scratch folder stay on its worker.
        async with self._at(None if after.commit else checkout, if_held=True) as runner:
            return await runner.compare_saves(checkout, before, after)

    async def undo(self, checkout: Checkout, before: SavePoint, after: SavePoint) -> Undone:
        async with self._at(checkout) as runner:
            return await runner.undo(checkout, before, after)

    async def diff(self, checkout: Checkout) -> Diff:
        # With no open visit nothing is at work in the folder, and the hub has all that was saved.
        if not self._placement.is_open(checkout):
            return await self._local.diff(checkout)
        async with self._at(checkout) as runner:
            return await runner.diff(checkout)

    async def sync(self, checkout: Checkout, commit: str | None = None) -> SyncResult:
        async with self._visit(checkout) as visit:
            if visit and not commit and (base := await self._origins.next_base(checkout)):
                return await visit.runner.sync_with(checkout, base)
            return await (visit.runner if visit else self._local).sync(checkout, commit)

    async def find_base(self, checkout: Checkout) -> str | None:
        return await self._local.find_base(checkout)

    async def place_branch(self, checkout: Checkout, commit: str) -> Snapshot:
        return await self._local.place_branch(checkout, commit)

    async def fingerprint(self, checkout: Checkout) -> str:
        async with self._at(checkout) as runner:
            return await runner.fingerprint(checkout)

    async def changed_within(self, checkout: Checkout, seconds: float) -> bool:
        async with self._at(checkout) as runner:
            return await runner.changed_within(checkout, seconds)

    async def read_workspace_file(self, workspace: str, name: str) -> str | None:
        return await self._local.read_workspace_file(workspace, name)

    async def lay_files(self, checkout: Checkout, folder: str, files: tuple[File, ...]) -> tuple[str, ...]:
        async with self._at(checkout) as runner:
            return await runner.lay_files(checkout, folder, files)

    async def remote(self, workspace: str) -> Remote | None:
        return await self._local.remote(workspace)

    async def push(self, checkout: Checkout, commit: str) -> Pushed:
        return await self._local.push(checkout, commit)

    async def merge(self, checkout: Checkout, commit: str) -> tuple[str, ...]:
        async with self._at(checkout) as runner:
            return await runner.merge(checkout, commit)

    async def fetch_change(self, workspace: str, ref: str, head: str, base: str) -> Change:
        return await self._local.fetch_change(workspace, ref, head, base)

    async def retire(self, checkout: Checkout) -> Retirement:
        if not self._origins.knows(checkout):
            return await self._local.retire(checkout)
        if not self._roster.is_known:
            return Retirement(False, "The hub has not yet heard from Temporal which workers are alive.")
        async with self._visit(checkout, if_held=True) as visit:
            retirement = await (visit.runner if visit else self._local).retire(checkout)
        # A worker that is away still has the folder, and the session returns to it if it can.
        if visit and retirement.removed:
            visit.close()
            await CheckoutRow.filter(id=checkout.id).update(worker=None)
        return retirement

    async def read_file(self, checkout: Checkout, name: str, commit: str | None = None) -> str | None:
        if commit:
            return await self._local.read_file(checkout, name, commit)
        async with self._at(checkout, if_held=True) as runner:
            return await runner.read_file(checkout, name, None)

    async def verify(self, request: VerifyRequest) -> Report:
        async with self._at(request.checkout) as runner:
            return await runner.verify(request)

    async def assess_probe(self, probe: Probe) -> Assessment:
        async with self._at(None if isinstance(probe, HttpProbe) else probe.checkout) as runner:
            return await runner.assess_probe(probe)

    async def run_probe(self, probe: Probe) -> ProbeResult:
        async with self._at(None if isinstance(probe, HttpProbe) else probe.checkout) as runner:
            return await runner.run_probe(probe)

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        async with self._visit(request.checkout) as visit:
            if not visit:
                self._visit_of.pop(request.session, None)
                return await self._local.open_session(request)
            # The worker was chosen for the session's own agent, and this may be its fallback.
            if not (need := self.need(request.agent, request.checkout.foreign)).is_met_by(visit.member):
                advice = "Give each worker the fallbacks of its agents."
                raise RunnerError(
                    Failure.AGENT_MISSING, f"This needs {need}, which {visit.member.name} is not. {advice}"
                )
            self._visit_of[request.session] = visit
            return await visit.runner.open_session(request)

    async def close_session(self, session: str, forget: bool = False) -> None:
        await self._local.close_session(session, forget)
        if row := await CheckoutRow.filter(sessions__id=session, worker__isnull=False).first():
            try:
                async with self._at(as_checkout(row), if_held=True) as runner:
                    await runner.close_session(session, forget)
            except RunnerError as error:
                log.warning("The agent of session %s is left to end when it has been idle: %s", session, error)

    async def next_notice(self) -> Notice:
        return await self.notices.get()

    async def relay_local_notices(self) -> None:
        while True:
            self.notices.put_nowait(await self._local.next_notice())

    async def open_late_turn(self, session: str, checkout: Checkout) -> LateTurn | None:
        async with self._visit(checkout) as visit:
            if not visit:
                self._visit_of.pop(session, None)
                return await self._local.open_late_turn(session, checkout)
            self._visit_of[session] = visit
            return await visit.runner.open_late_turn(session, checkout)

    async def start_turn(self, request: TurnRequest) -> None:
        if visit := self._visit_of.get(request.session):
            self._visit_of[request.turn] = visit
        await self._of(request.turn).start_turn(request)

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        return await self._of(turn).turn_events(turn, after)

    async def answer_permission(self, turn: str, request: str, answer: PermissionAnswer) -> None:
        await self._of(turn).answer_permission(turn, request, answer)

    async def answer_question(self, turn: str, request: str, answers: tuple[QuestionAnswer, ...]) -> None:
        await self._of(turn).answer_question(turn, request, answers)

    async def stop_turn(self, turn: str) -> None:
        if not (visit := self._visit_of.get(turn)):
            await self._local.stop_turn(turn)
            return
        deadline = self._clock.call_later(_STOP_PATIENCE, visit.close)
        try:
            await visit.runner.stop_turn(turn)
        finally:
            deadline.cancel()

    def _of(self, turn: str) -> Runner:
        visit = self._visit_of.get(turn)
        return visit.runner if visit else self._local

    @asynccontextmanager
    async def _visit(self, checkout: Checkout, if_held: bool = False) -> AsyncIterator[Visit | None]:
        if self._placement.is_open(checkout) or await self._origins.can_travel(checkout):
            async with self._placement.visit(checkout, if_held) as visit:
                yield visit
        else:
            yield None

    @asynccontextmanager
    async def _at(self, checkout: Checkout | None, if_held: bool = False) -> AsyncIterator[Runner]:
        """`if_held` seeks no new worker: the hub answers for a checkout whose worker is gone as for a retired one."""
        if not checkout:
            yield self._local
        else:
            async with self._visit(checkout, if_held) as visit:
                yield visit.runner if visit else self._local

    def _on_workers(self, here: AgentStatus) -> AgentStatus:
        """The least safe of the places where the agent may run."""
        offers = [offer for member in self._roster.members.values() if (offer := member.offer(here.name))]
        if not offers:
            return replace(here, problem="No worker that has it has joined yet. Turns that need one will wait.")
        warning = next((each.warning for each in (*offers, here) if each.warning), "")
        return AgentStatus(here.name, all(offer.sandboxed for offer in offers), warning=warning)
