"""Sends the runner's calls to workers."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

from hub.core.clock import Clock
from hub.engine.turns.checkouts import as_checkout
from hub.execution.runner.checkouts import Checkout, Diff, PrepareResult, RetireResult, Snapshot, SyncResult
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.bases import BaseCommit
from hub.execution.runner.local.clone import Clone
from hub.execution.runner.local.copies import secrets_in
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.probes import HttpProbe
from hub.execution.runner.protocol import Runner
from hub.execution.runner.turns import AgentStatus, LateTurn, Notice, OpenedSession, SessionRequest, TurnRequest
from hub.settings.work import AgentSettings
from hub.store.models import CheckoutRow
from hub.workers.hub_side.assignments import Assignment
from hub.workers.hub_side.hostings import Hostings
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.waiting import Assignments
from hub.workers.wire import Requirements

log = logging.getLogger(__name__)

_STOP_TIMEOUT = 8
"""A worker gets this many seconds to confirm a stop. A healthy one stops any agent within seven."""
_ON_THE_HUB = {
    *("find_base", "starts_from_foreign_code", "place_branch", "read_workspace_file"),
    *("remote", "review_push", "push", "fetch_change", "remote_branch", "rewrite_commits", "trim_disk"),
}
"""These calls need the operator's folder or credentials."""
_ON_ANY_WORKER = {
    *("undo", "fingerprint", "changed_within", "lay_files", "lay_folder", "squash", "merge", "lend"),
    *("verify", "assess_probe", "run_probe", "write_file", "start_preview"),
}
"""These bring their checkout to a new worker if its own is gone."""
_ON_ITS_WORKER = {
    *("save_folder", "read_file_to_send", "answer_host", "read_file", "find_proof", "compare_saves"),
    *("stop_preview", "connect_preview", "send_to_preview", "read_from_preview"),
}
"""If the checkout's worker is gone, the hub answers these as it does for a retired checkout."""
_COMMIT_READ: dict[str, Callable[..., str | None]] = {
    "read_file": lambda checkout, name, commit=None: commit,
    "find_proof": lambda checkout, as_guess=True: checkout.base_commit,
    "compare_saves": lambda checkout, before, after: after.commit,
}
"""If one of these reads a commit and not the folder, the hub answers it, as it has every commit that was saved."""
_WITH_THE_TURN = {"turn_events", "answer_permission", "answer_question"}
"""These take a turn's id first."""


@dataclass
class RemoteRunner:
    """This runner sends each call to the worker that hosts the checkout, or to the hub's local runner."""

    _local: LocalRunner
    _assignments: Assignments
    _hostings: Hostings
    _roster: Roster
    _agents: Mapping[str, AgentSettings]
    _clock: Clock
    _assignment_by_id: WeakValueDictionary[str, Assignment] = field(default_factory=WeakValueDictionary)
    """The keys are session ids and turn ids."""

    def __getattr__(self, method: str) -> Any:
        """Returns a method that is only passed on."""
        if method in _ON_THE_HUB:
            return getattr(self._local, method)
        if method not in _ON_ANY_WORKER | _ON_ITS_WORKER | _WITH_THE_TURN:
            raise AttributeError(method)

        async def pass_on(*arguments: Any, **keywords: object) -> Any:
            if method in _WITH_THE_TURN:
                return await getattr(self._runner_of(arguments[0]), method)(*arguments, **keywords)
            reads_commit = method in _COMMIT_READ and _COMMIT_READ[method](*arguments, **keywords)
            checkout = None if reads_commit else _checkout_among(arguments)
            async with self._runner_for(checkout, only_if_hosted=method in _ON_ITS_WORKER) as runner:
                return await getattr(runner, method)(*arguments, **keywords)

        return pass_on

    def requirements_for(self, agent: str | None, is_foreign: bool) -> Requirements:
        settings = self._agents.get(agent or "")
        return Requirements(agent, is_foreign or (settings is not None and settings.sandbox != "off"))

    async def agents(self) -> tuple[AgentStatus, ...]:
        return tuple(map(self._roster.status_on_workers, await self._local.agents()))

    async def prepare(self, checkout: Checkout, wait: bool = True) -> PrepareResult:
        # Viewing the diff must not move the session away from a worker that is only restarting.
        async with self._assignments.of(checkout, self._assignments.is_outside_turn(checkout)) as assignment:
            if assignment:
                prepared = await assignment.runner.prepare(checkout, wait)
                notes = assignment.notes
                assignment.notes = ()
                return replace(prepared, notes=notes + prepared.notes)
        if not await self._assignments.can_run_on_worker(checkout):
            return await self._local.prepare(checkout, wait)
        # No worker has the checkout now. This answers as one would, and makes no folder on the hub.
        settings = self._local.locator.workspace(checkout).settings
        async with self._local.locator.of(checkout) as storage:
            if not (isinstance(storage, Clone) and settings.path):
                return PrepareResult()
            secrets = await asyncio.to_thread(secrets_in, settings.path, settings.copied)
            return PrepareResult((await storage.checkpoint()).base, storage.branch, secrets=tuple(secrets))

    async def build_environment(self, workspace: str, fetch: bool) -> None:
        """A worker builds its own, when its first checkout needs one."""

    async def save(
        self, checkout: Checkout, commit_message: str | None = None, during_turn: bool = False
    ) -> Snapshot | None:
        async with self._runner_for(checkout, only_if_hosted=commit_message is None) as runner:
            return await runner.save(checkout, commit_message, during_turn)

    async def diff(self, checkout: Checkout) -> Diff:
        # With no open assignment, nothing is changing the folder, and the hub has everything that was saved.
        async with self._runner_for(checkout if self._assignments.is_open(checkout) else None) as runner:
            return await runner.diff(checkout)

    async def sync(self, checkout: Checkout, commit: str | None = None) -> SyncResult:
        async with self._assignments.of(checkout) as assignment:
            if assignment and (base := await self._next_base(checkout, commit)):
                return await assignment.runner.sync_with(checkout, base)
            return await (assignment.runner if assignment else self._local).sync(checkout, commit)

    async def retire(self, checkout: Checkout) -> RetireResult:
        is_known = self._local.locator.knows(checkout)
        async with self._runner_for(checkout if is_known else None, only_if_hosted=True) as runner:
            retirement = await runner.retire(checkout)
        # A worker that is offline still has the folder, and the session returns to it if it can.
        if runner is not self._local and retirement.removed:
            self._hostings.end(checkout.id, "It was retired.")
            await CheckoutRow.filter(id=checkout.id).update(worker=None)
        return retirement

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        async with self._assignments.of(request.checkout) as assignment:
            # The worker was chosen for the session's own agent, and this may be its fallback.
            needed = self.requirements_for(request.agent, request.checkout.foreign)
            if assignment and needed not in assignment.worker.declaration.met_requirements:
                problem = f"This needs {needed}, which {assignment.worker.name} is not."
                raise RunnerError(Failure.AGENT_MISSING, f"{problem} Install each agent's fallback beside it.")
            return await self._remember(request.session, assignment).open_session(request)

    async def open_late_turn(self, session: str, checkout: Checkout) -> LateTurn | None:
        async with self._assignments.of(checkout) as assignment:
            return await self._remember(session, assignment).open_late_turn(session, checkout)

    async def close_session(self, session: str, forget: bool = False) -> None:
        await self._local.close_session(session, forget)
        if row := await CheckoutRow.filter(sessions__id=session, worker__isnull=False).first():
            try:
                async with self._runner_for(as_checkout(row), only_if_hosted=True) as runner:
                    await runner.close_session(session, forget)
            except RunnerError as error:
                log.warning("The agent of session %s was not closed, and will end once it is idle: %s", session, error)

    async def next_notice(self) -> Notice:
        return await self._roster.notices.get()

    async def relay_local_notices(self) -> None:
        while True:
            self._roster.notices.put_nowait(await self._local.next_notice())

    async def start_turn(self, request: TurnRequest) -> None:
        await self._remember(request.turn, self._assignment_by_id.get(request.session)).start_turn(request)

    async def stop_turn(self, turn: str) -> None:
        assignment = self._assignment_by_id.get(turn)
        deadline = self._clock.call_later(_STOP_TIMEOUT, assignment.peer.close if assignment else lambda: None)
        try:
            await self._runner_of(turn).stop_turn(turn)
        finally:
            deadline.cancel()

    async def _next_base(self, checkout: Checkout, commit: str | None) -> BaseCommit | None:
        async with self._local.locator.of(checkout) as storage:
            if not isinstance(storage, Clone):
                return None
            return BaseCommit(commit[:12], commit) if commit else await storage.next_base()

    def _remember(self, session_or_turn: str, assignment: Assignment | None) -> Runner:
        """Notes where the later calls for that id go, and returns that runner."""
        self._assignment_by_id.pop(session_or_turn, None)
        if assignment:
            self._assignment_by_id[session_or_turn] = assignment
        return self._runner_of(session_or_turn)

    def _runner_of(self, session_or_turn: str) -> Runner:
        assignment = self._assignment_by_id.get(session_or_turn)
        return assignment.runner if assignment else self._local

    @asynccontextmanager
    async def _runner_for(self, checkout: Checkout | None, only_if_hosted: bool = False) -> AsyncIterator[Runner]:
        async with self._assignments.of(checkout, only_if_hosted) if checkout else nullcontext() as assignment:
            yield assignment.runner if assignment else self._local


def _checkout_among(arguments: tuple[object, ...]) -> Checkout | None:
    """Finds the checkout that a call is about. A watch of an address runs on the hub, so it has none."""
    candidates = (getattr(each, "checkout", each) for each in arguments if not isinstance(each, HttpProbe))
    return next((each for each in candidates if isinstance(each, Checkout)), None)
