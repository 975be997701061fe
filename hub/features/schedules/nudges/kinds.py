"""What is stored of a nudge and of its steps. The job's text is the goal."""

from hub.engine.turns.kinds import TurnData, TurnKind
from hub.features.schedules.kinds import JobKind, JobSpec, JobState
from hub.features.schedules.models import JobType


class NudgeSpec(JobSpec):
    """A nudge's spec names the session that it prompts, and the limits of the whole loop."""

    session: str
    idle: float
    """Seconds for which the session must have been idle before a step."""
    turns: int
    usd: float | None = None


class NudgeState(JobState):
    """A nudge remembers what it has spent, and the `NudgeResult` of its last step."""

    usd: float = 0
    stalls: int = 0
    """How many steps in a row had the same trace as the step before."""
    first_files: str | None = None
    trace: str | None = None
    findings: str = ""


class NudgePayload(TurnData):
    """This is what one step of a nudge is given."""

    label: str = ""
    """The line that introduces the answer."""
    first_files: str | None = None
    """As in `NudgeResult`. It is None until a step has found it out."""


class NudgeResult(TurnData):
    """This is what one step of a nudge leaves for the next."""

    first_files: str
    """Identifies the state of the files before the nudge's first step."""
    trace: str | None = None
    """A hash of the files that the step left and the tools that it called. None if the agent did not finish."""
    findings: str = ""
    """What the checks found, if the agent said that the goal was met and they disagreed."""


NUDGE_JOB = JobKind(JobType.NUDGE, NudgeSpec, NudgeState)
NUDGE_TURN = TurnKind("nudge", NudgePayload, NudgeResult)
