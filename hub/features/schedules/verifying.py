"""The turn in which a job runs the checks, on the present base or on a deployed app."""

from hub.core.turns import TurnStatus
from hub.engine.turns.kinds import TurnData, TurnKind
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.run import TurnRun
from hub.features.schedules.scheduling.deadlines import Deadlines
from hub.features.schedules.scheduling.sessions import JobSessions
from hub.features.verdicts.api import Verdicts, VerifyPayload
from hub.proof.report import Verdict
from hub.store.models import Turn


class CheckPayload(VerifyPayload):
    """This says what a job's checks look at, and which verdicts are not posted."""

    silent_on: tuple[Verdict, ...] = ()


CHECK_TURN = TurnKind("check", CheckPayload, TurnData)


def verdict_of(turn: Turn) -> Verdict | None:
    """Returns the verdict of a finished check turn, or None if it ended before there was one."""
    if turn.status is TurnStatus.COMPLETED:
        return Verdict.PASSED
    return Verdict(turn.reason) if turn.reason in list(Verdict) else None


class ScheduledChecks:
    """This class runs the check turns of cron jobs and watches."""

    def __init__(self, sessions: JobSessions, deadlines: Deadlines, prompter: Prompter, verdicts: Verdicts) -> None:
        self._sessions = sessions
        self._deadlines = deadlines
        self._prompter = prompter
        self._verdicts = verdicts

    async def run_turn(self, run: TurnRun) -> Outcome:
        await self._sessions.update_base(run)
        await self._prompter.prepare(run)
        self._deadlines.mark_ready(run)
        payload = CHECK_TURN.payload(run.turn)
        return await self._verdicts.verify(run, payload, silent_on=payload.silent_on)
