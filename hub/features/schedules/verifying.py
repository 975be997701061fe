"""A verification of the present base, or of a deployed app, posted only if its verdict is news."""

from hub.core.turns import TurnStatus
from hub.engine.engine import Engine
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.run import TurnRun
from hub.features.schedules.scheduling.runs import Runs
from hub.features.verdicts.api import VERIFY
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
    def __init__(self, engine: Engine, runs: Runs) -> None:
        self._engine = engine
        self._runs = runs
        engine.turn_extensions.handlers[CHECK] = self._perform

    async def _perform(self, run: TurnRun) -> Outcome:
        await self._runs.catch_up(run)
        await self._engine.prompter.prepare(run)
        self._runs.deadlines.awake(run)
        earlier = len(run.on_commit)
        outcome = await self._engine.turn_extensions.handlers[VERIFY](run)
        if verdict_of(outcome) in run.turn.data["silent_on"]:
            del run.on_commit[earlier:]
            run.message.withhold()
        return outcome
