"""The two turns of an attempt: the agent's work, and then the gate. Apart, so that a crash repeats only one."""

import re
from contextlib import suppress
from dataclasses import replace

from hub.core.markup import literal
from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import Outcome, failed
from hub.engine.turns.run import TurnRun
from hub.execution.runner.errors import RunnerError
from hub.features.campaigns.models import Phase
from hub.features.campaigns.state import DONE, CampaignState
from hub.features.ledger.api import Ledger
from hub.features.verdicts.api import (
    FrozenChecks,
    Judgement,
    ProofRequest,
    ProofResult,
    Verdicts,
    listing,
    outcome_of,
    pictures_for_agent,
    report_of,
    verdict_reply,
)
from hub.proof.checks import FILE_NAME, Proof, touches_ui
from hub.proof.report import Verdict
from hub.store.models import CheckoutRow

WORK = "phase"
GATE = "phase gate"
CONFLICT = "conflict"
UNMERGEABLE = "The work could not be committed and merged."
_TERMS = (FILE_NAME, "TASK.md")
_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


class PhaseTurns:
    def __init__(self, engine: Engine, verdicts: Verdicts, ledger: Ledger) -> None:
        self._engine = engine
        self._verdicts = verdicts
        self._ledger = ledger
        engine.turn_extensions.handlers |= {WORK: self._work, GATE: self._gate}

    async def workspace_proof(self, checkout: CheckoutRow) -> Proof:
        return await self._verdicts.workspace_proof(checkout)

    async def _load(self, run: TurnRun) -> tuple[CampaignState, Phase]:
        board = await CampaignState.load(run.turn.data["campaign"], self._ledger)
        return board, board.phases[run.turn.data["phase"]]

    async def _work(self, run: TurnRun) -> Outcome:
        _, phase = await self._load(run)
        last = await Judgement.get_or_none(id=phase.judgement) if phase.brief and not phase.conflicts else None
        run.message.note(f"*{literal(phase.name)}: the agent's own account, before the hub has checked it.*")
        pictures = pictures_for_agent(report_of(last)) if last else ()
        outcome = await self._engine.prompter.prompt(run, run.turn.prompt, pictures, again=run.turn.attempt > 1)
        await self._verdicts.read_answer(run)
        return outcome

    async def _gate(self, run: TurnRun) -> Outcome:
        board, phase = await self._load(run)
        # Nothing that the agent left running may touch the work from here on.
        await self._engine.runner.close_session(run.session.id)
        await self._engine.prompter.prepare(run)
        run.message.doing(f"Checking {phase.name}")
        if obstacle := await self._merge(run, board, phase):
            return failed(CONFLICT, obstacle)
        result = await self._prove(run, board, phase)
        await self._verdicts.post(run, result, instead_of_answer=True)
        run.on_commit.append(lambda: self._close_failures(run, phase))
        return outcome_of(result.verdict)

    async def _close_failures(self, run: TurnRun, phase: Phase) -> None:
        """Their buttons would otherwise excuse, for every later phase, a fault that has been fixed."""
        if phase.commit and run.snapshot and run.snapshot.commit != phase.commit:
            campaign = phase.campaign_id
            for last in await Judgement.filter(checkout=campaign, commit=phase.commit, verdict=Verdict.FAILED):
                reply = verdict_reply(last, self._engine.settings.server.public_url)
                await self._engine.outbox.put(last.key, last.address, replace(reply, buttons=()))

    async def _merge(self, run: TurnRun, board: CampaignState, phase: Phase) -> str | None:
        """Gives what the agent must clear away first, such as a conflict or a rebase that it left open."""
        try:
            conflicts = await self._commit_and_merge(run, board, phase)
        except RunnerError as error:
            conflicts = ()
            obstacle = f"{UNMERGEABLE} {error}"
        else:
            obstacle = f"Merging with the other phases' work left a conflict in {listing(conflicts)}."
            if not conflicts:
                return None

        async def remember() -> None:
            await Phase.filter(id=phase.id).update(conflicts=list(conflicts))

        run.on_commit.append(remember)
        return obstacle

    async def _prove(self, run: TurnRun, board: CampaignState, phase: Phase) -> ProofResult:
        """Checks the merged work against its own checks and those of every finished phase."""
        finished = [other.number for other in board.having(*DONE)]
        heading = f"{phase.name}, attempt {phase.attempts + phase.worked}"
        if set(finished) - board.plan.before(phase.number):
            heading += ", merged with the other phases"
        checks = await self._frozen_checks(board, [*finished, phase.number])
        request = ProofRequest(heading=heading, frozen_checks=checks, is_commit_final=True)
        result = await self._verdicts.prove(run, request)
        if result.verdict in (Verdict.FAILED, Verdict.BLOCKED):
            return result
        gap = await self._gap(run, board, phase, result)
        return result.as_unproven(gap) if gap else result

    async def _commit_and_merge(self, run: TurnRun, board: CampaignState, phase: Phase) -> tuple[str, ...]:
        """Merging every time also proves that the last checkpoint is still in the history. Gives the conflicts."""
        checkouts = self._engine.checkouts
        checkout = run.session.checkout
        if marked := [name for name in phase.conflicts if await self._has_markers(checkout, name)]:
            return tuple(marked)
        try:
            await checkouts.save(checkout, f"{phase.name}\n\nPhase {phase.number + 1} of: {board.campaign.title}")
        except RunnerError:
            # After a crash in the middle of a merge, its conflicts are not yet known.
            if not (conflicts := (await checkouts.sync(checkout, board.campaign.commit)).conflicts):
                raise
            return conflicts
        result = await checkouts.sync(checkout, board.campaign.commit)
        await self._engine.prompter.save(run)
        return result.conflicts

    async def _has_markers(self, checkout: CheckoutRow, name: str) -> bool:
        with suppress(RunnerError):
            blob = await self._engine.runner.read_file(as_checkout(checkout), name)
            return bool(blob and _MARKER.search(await self._engine.blobs.get(blob)))
        return False

    async def _frozen_checks(self, board: CampaignState, phase_numbers: list[int]) -> FrozenChecks:
        """The checks of the workspace, of the plan and of those phases."""
        checkout = board.campaign.checkout
        proof = await self.workspace_proof(checkout)
        proof = proof.extended(board.plan.proof, trusted=True)
        for number in phase_numbers:
            proof = proof.extended(board.plan.phases[number].proof, trusted=True)
        return FrozenChecks(proof, checkout)

    async def checks_for_tools(self, run: TurnRun) -> FrozenChecks | None:
        """While the agent works, its checkout holds only the phases that this one follows."""
        if run.turn.kind != WORK:
            return None
        board, phase = await self._load(run)
        return await self._frozen_checks(board, [*sorted(board.plan.before(phase.number)), phase.number])

    async def _gap(self, run: TurnRun, board: CampaignState, phase: Phase, result: ProofResult) -> str | None:
        """Why checks that found no fault still prove nothing about this phase."""
        changed = run.snapshot.changed if run.snapshot else ()
        if not (own := board.plan.phases[phase.number].proof).checks:
            proofs = (own, board.plan.proof, await self.workspace_proof(board.campaign.checkout))
            if not any(proof.checks or proof.routes for proof in proofs):
                return "This phase has no checks, so there is nothing to judge it by."
        # The checkout's base is the last checkpoint, so these are the changes of all this phase's attempts.
        if all(name.rpartition("/")[2] in _TERMS for name in changed):
            return "This phase changed nothing: it left the project as it was, so its checks prove no work."
        proof = result.plan.proof
        shows = touches_ui(changed) if proof.app.ui is None else proof.touches_ui(changed)
        if shows and not result.report.routes:
            return "It changed files of the user interface, and no check opens a page."
        return None
