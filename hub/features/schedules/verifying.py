"""A verification of the present base, or of a deployed app, posted only if its verdict is news."""

from hub.core.turns import TurnStatus
from hub.engine.engine import Engine
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.run import TurnRun
from hub.features.schedules.scheduling.runs import Runs
from hub.features.verdicts.api import VERIFY_TURN, Verdicts
from hub.proof.report import Verdict
from hub.store.models import Turn

CHECK = "check"
"""The kind of such a turn. Its data is a verification's, and `silent_on` lists the verdicts that are no news."""


def verdict_of(ended: Turn | Outcome) -> Verdict | None:
    """None if it ended before there was one."""
    if ended.status is TurnStatus.COMPLETED:
        return Verdict.PASSED
    return Verdict(ended.reason) if ended.reason in list(Verdict) else None


class Checks:
    def __init__(self, engine: Engine, runs: Runs, verdicts: Verdicts) -> None:
        self._engine = engine
        self._runs = runs
        self._verdicts = verdicts
        engine.turn_extensions.handlers[CHECK] = self._perform

    async def _perform(self, run: TurnRun) -> Outcome:
        await self._runs.catch_up(run)
        await self._engine.prompter.prepare(run)
        self._runs.deadlines.awake(run)
        return await self._verdicts.verify(run, VERIFY_TURN.payload(run.turn), silent_on=run.turn.data["silent_on"])
