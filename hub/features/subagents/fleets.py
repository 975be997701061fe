"""Starts subagents as ordinary turns, and brings their results back to the parent and its thread."""

import asyncio
import hashlib
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from hub.core.errors import InputError
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.markup import beginning, code_span, counted, literal, shorten
from hub.core.messages import Reply
from hub.core.turns import UNFINISHED, Asker, Origin, TurnStatus
from hub.engine.engine import Engine
from hub.engine.turns.outcome import Reason, stopped
from hub.engine.turns.run import ContextBlock, TurnRun
from hub.features.subagents.models import Fleet
from hub.features.verdicts.api import Judgement
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import after_commit, atomic

LONGEST_TASK = 50_000
_LONGEST_ANSWER = 4_000


@dataclass(frozen=True)
class SubagentResult:
    task: str
    status: TurnStatus
    answer: str
    detail: str
    verdict: str | None
    branch: str | None
    commit: str | None
    """None where it changed nothing."""


async def results(fleet: Fleet) -> list[SubagentResult]:
    found = []
    for turn in await Turn.filter(id__in=fleet.turns).select_related("session__checkout").order_by("id"):
        checkout = turn.session.checkout
        judgement = await Judgement.get_or_none(turn=turn.id)
        commit = checkout.commit if checkout.commit != checkout.base_commit else None
        verdict = judgement.verdict if judgement else None
        found.append(
            SubagentResult(
                turn.prompt, turn.status, turn.answer, turn.detail, verdict, commit and checkout.branch, commit
            )
        )
    return found


class Fleets:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._limits = engine.settings.fleet
        self._lanes = Lanes("fleet", self._report, engine.clock)
        self._fleet_of: dict[int, str] = {}
        self._awaited: dict[str, asyncio.Event] = {}
        self._unseen_by: set[str | None] = set()
        engine.turn_extensions.context.append(self._results_block)
        engine.turn_extensions.wrappers.append(self._labelled)
        engine.events.subscribe(TurnFinished, self._finished)

    async def start(self) -> None:
        self._unseen_by = {fleet.parent_session for fleet in await Fleet.filter(unseen=True)}
        for fleet in await Fleet.filter(reported=False):
            self._follow(fleet)

    async def close(self) -> None:
        await self._lanes.close()

    @atomic
    async def launch(
        self,
        asker: Asker,
        tasks: Sequence[str],
        parent: Session | None,
        workspace: str | None = None,
        by: Turn | None = None,
    ) -> Fleet:
        """`by` is the turn whose agent asks. Its rights and its budget are the most that a subagent gets."""
        if fleet := await Fleet.get_or_none(key=asker.key):
            return fleet
        depth = (by.data.get("depth", 0) if by else 0) + 1
        await self._check(asker, tasks, depth, workspace)
        fleet_id = "s" + hashlib.sha256(asker.key.encode()).hexdigest()[:8]
        turns = []
        source = parent.checkout if parent else None
        workspace = source.workspace if source else workspace or self._engine.sessions.default_workspace(asker.address)
        for number, task in enumerate(tasks, 1):
            checkout = await CheckoutRow.create(
                id=f"{fleet_id}-{number}",
                workspace=workspace,
                start=source and (source.commit or source.start),
                campaign=source and source.campaign,
                parent=source and source.id,
                foreign=bool(source and source.foreign),
            )
            child = replace(asker, key=f"fleet:{fleet_id}:{number}", origin=Origin.AGENT)
            session = await self._engine.sessions.open(child, checkout=checkout, agent=parent.agent if parent else None)
            turn = await self._engine.queue.submit(
                session,
                child,
                task,
                data={"depth": depth},
                parent=by.id if by else None,
                mode=by.mode if by else None,
                max_seconds=by.max_seconds if by else None,
                max_usd=by.max_usd / len(tasks) if by and by.max_usd else None,
            )
            turns.append(turn.id)
        fleet = await Fleet.create(
            id=fleet_id, key=asker.key, asker=asker, parent_session=parent and parent.id, turns=turns
        )
        listing = [f"{number}. {literal(shorten(task, 120))}" for number, task in enumerate(tasks, 1)]
        started = Reply("\n".join([f"Started {counted(len(tasks), 'subagent')}:", *listing]))
        await self._engine.outbox.put(f"fleet:{fleet_id}:started", asker.address, started, asker.reply_to)
        after_commit(lambda: self._follow(fleet))
        return fleet

    async def _check(self, asker: Asker, tasks: Sequence[str], depth: int, workspace: str | None) -> None:
        if workspace and workspace not in (known := self._engine.settings.workspaces):
            raise InputError(f"There is no workspace {beginning(workspace, 64)!r}. Choose from: {', '.join(known)}.")
        if not all(0 < len(task.strip()) <= LONGEST_TASK for task in tasks):
            raise InputError(f"Give each subagent a task of up to {LONGEST_TASK:,} characters.")
        if depth > self._limits.max_depth:
            raise InputError(f"Subagents go {self._limits.max_depth} deep (`fleet.max_depth`). Do this work yourself.")
        running = await Turn.filter(address=asker.address, origin=Origin.AGENT, status__in=UNFINISHED).count()
        if running + len(tasks) > self._limits.max_subagents:
            raise InputError(
                f"A thread may have {self._limits.max_subagents} subagents at once (`fleet.max_subagents`), and this "
                f"one has {running}. Start fewer, or wait for those."
            )

    async def launch_and_wait(self, run: TurnRun, tasks: Sequence[str]) -> str:
        asker = replace(run.turn.asker, key=f"spawn:{uuid.uuid4().hex}")
        fleet = await self.launch(asker, tasks, run.session, by=run.turn)
        reported = self._awaited[fleet.id] = asyncio.Event()
        try:
            # The subagents may need the very place that their parent holds.
            async with run.slot.waiting():
                await reported.wait()
        except asyncio.CancelledError:
            if run.stopped_as:
                for turn in await Turn.filter(id__in=fleet.turns, status__in=UNFINISHED):
                    await self._engine.queue.stop(turn, stopped(Reason.ASKED, "Stopped with its parent."))
            raise
        finally:
            del self._awaited[fleet.id]
        return _for_agent(await results(fleet))

    @asynccontextmanager
    async def _labelled(self, run: TurnRun) -> AsyncIterator[None]:
        """Several answers grow in one thread, so each names its task."""
        if "depth" in run.turn.data:
            task = run.turn.prompt
            run.message.note(f"*Subagent: {literal(shorten(task, 80))}*")
        yield

    def _follow(self, fleet: Fleet) -> None:
        self._fleet_of |= dict.fromkeys(fleet.turns, fleet.id)
        self._lanes.wake(fleet.id)

    def _finished(self, event: TurnFinished) -> None:
        if fleet_id := self._fleet_of.pop(event.turn, None):
            self._lanes.wake(fleet_id)

    @atomic
    async def _report(self, fleet_id: str) -> None:
        fleet = await Fleet.get(id=fleet_id)
        if fleet.reported or await Turn.exists(id__in=fleet.turns, status__in=UNFINISHED):
            return
        found = await results(fleet)
        asker = fleet.asker
        await Fleet.filter(id=fleet_id).update(reported=True)
        await self._engine.outbox.put(
            f"fleet:{fleet_id}:results", asker.address, Reply(_for_thread(found)), asker.reply_to
        )
        if waiting := self._awaited.get(fleet_id):
            after_commit(waiting.set)
        elif fleet.parent_session:
            await Fleet.filter(id=fleet_id).update(unseen=True)
            self._unseen_by.add(fleet.parent_session)

    async def _results_block(self, run: TurnRun, fresh: bool) -> ContextBlock | None:
        """Results that no tool call was waiting for go into the parent's next turn."""
        if run.session.id not in self._unseen_by:
            return None
        fleets = await Fleet.filter(unseen=True, parent_session=run.session.id)
        if not fleets:
            self._unseen_by.discard(run.session.id)
            return None

        async def seen() -> None:
            await Fleet.filter(id__in=[fleet.id for fleet in fleets]).update(unseen=False)

        # Only with the turn's result, as a crash or a fallback sends the prompt again.
        run.on_commit.append(seen)
        return ContextBlock("subagents", "\n\n".join([_for_agent(await results(fleet)) for fleet in fleets]))


def _for_thread(found: list[SubagentResult]) -> str:
    lines = ["The subagents have ended:"]
    for number, result in enumerate(found, 1):
        proof = "proven" if result.verdict == "passed" else "not proven"
        work = f" Its changes are on {code_span(result.branch)}, and are {proof}." if result.branch else ""
        ending = "Answered." if result.status is TurnStatus.COMPLETED else result.detail
        lines.append(f"{number}. **{literal(shorten(result.task, 80))}**: {ending}{work}")
    return "\n".join(lines)


def _for_agent(found: list[SubagentResult]) -> str:
    parts = []
    for number, result in enumerate(found, 1):
        verdict = f" The hub's verdict: {result.verdict}." if result.verdict else ""
        work = (
            f" Once you have committed, `git merge {result.commit}` takes its changes.{verdict}"
            if result.commit
            else ""
        )
        lead = f"Subagent {number} ({shorten(result.task, 120)}): {result.status}. {result.detail}".strip()
        parts.append(f"{lead}{work}\nIts answer, which is its own claim:\n{result.answer[-_LONGEST_ANSWER:]}")
    return "\n\n".join(parts)
