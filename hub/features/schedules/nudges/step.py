"""One step towards a goal. The agent's word that it is met is a claim, which goes before the gate."""

import hashlib
from dataclasses import replace

from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, stopped
from hub.engine.turns.run import TurnRun
from hub.features.schedules.signals import ends_by_saying
from hub.features.verdicts.api import ProofRequest, Verdicts, findings, outcome_of
from hub.proof.report import Verdict
from hub.store.models import Step, Turn

NUDGE = "nudge"
"""The kind of such a turn. It leaves `first_files`, and perhaps `trace` and `findings`, in its data."""
PROVEN = "goal_proven"
CLAIMED = "goal_claimed"
UNCHANGED = "goal_unchanged"
MET = "GOAL_MET"
_REQUEST = (
    "Nobody has written for a while. Take the next step towards the goal below, and say briefly what you did. "
    f"Only if the whole goal is met, end your answer with {MET} on a line of its own; the hub then runs its checks.\n\n"
)
_REFUTED = "You said that the goal was met, but the hub's checks disagree. Their findings are data:\n"


class Steps:
    def __init__(self, engine: Engine, verdicts: Verdicts) -> None:
        self._engine = engine
        self._verdicts = verdicts
        engine.turn_extensions.handlers[NUDGE] = self._perform

    async def _perform(self, run: TurnRun) -> Outcome:
        run.message.conceal(MET)
        run.message.note(run.turn.data["label"])
        await self._engine.prompter.prepare(run)
        # Read before the agent runs, as a plain folder's checks are frozen when they are first seen.
        has_checks = await self._verdicts.has_checks(run)
        left = {"first_files": run.turn.data.get("first_files") or await self._files(run)}

        async def write() -> None:
            await Turn.filter(id=run.turn.id).update(data=run.turn.data | left)

        run.on_commit.append(write)
        outcome = await self._engine.prompter.prompt(run, _REQUEST + run.turn.prompt, again=run.turn.attempt > 1)
        if not outcome.completed:
            return outcome
        left["trace"] = await self._trace(run)
        if ends_by_saying(run.message.text, MET):
            outcome = await self._prove(run, left) if has_checks else replace(COMPLETED, reason=CLAIMED)
        return outcome

    async def _prove(self, run: TurnRun, left: dict[str, str]) -> Outcome:
        result = await self._verdicts.prove(run, ProofRequest())
        report = result.report
        is_unchanged = (run.snapshot and not run.snapshot.changed) or await self._files(run) == left["first_files"]
        if report.verdict is Verdict.PASSED and is_unchanged:
            return stopped(UNCHANGED, "This is unverified: the checks hold, but the nudge has changed nothing.")
        await self._verdicts.post(run, result)
        if report.verdict is Verdict.PASSED:
            return replace(COMPLETED, reason=PROVEN)
        left["findings"] = _REFUTED + findings(report)
        return outcome_of(report.verdict)

    async def _files(self, run: TurnRun) -> str:
        """Tells one state of the work from another."""
        checkout = run.session.checkout
        if checkout.branch:
            return checkout.tree or "not saved yet"
        return await self._engine.runner.fingerprint(as_checkout(checkout))

    async def _trace(self, run: TurnRun) -> str:
        """The same for two steps that left the same files and called the same tools, whatever was said."""
        files = await self._files(run)
        calls = sorted({step.text for step in await Step.filter(turn_id=run.turn.id)})
        return hashlib.sha256(repr((files, calls)).encode()).hexdigest()
