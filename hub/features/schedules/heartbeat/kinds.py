"""What is stored of a heartbeat. The job's text is the path of its list, relative to the hub's home."""

from hub.engine.turns.kinds import TurnData, TurnKind
from hub.features.schedules.heartbeat.hours import ALL_DAY
from hub.features.schedules.kinds import JobKind, JobSpec, JobState
from hub.features.schedules.models import JobType


class HeartbeatSpec(JobSpec):
    """These are the options of `!heartbeat on`, as they were written. `HeartbeatRequest` describes them."""

    every: str = "30m"
    hours: str = ALL_DAY
    tz: str | None = None
    turns: int = 50
    time: str | None = None
    usd: float | None = None


class HeartbeatState(JobState):
    """A heartbeat remembers how far its round has come, what it has used today, and the last removal of an item."""

    item: str = ""
    """The item of the latest run."""
    rest: list[str] = []
    """The items that the round has not reached yet."""
    by_hand: bool = False
    """Whether a person started the round. It then goes on outside the active hours, and while the job is paused."""
    worked: bool = False
    """Whether any item of the round has ended without failing."""

    day: str | None = None
    """The local date that `turns`, `usd` and `told` are about."""
    turns: int = 0
    usd: float = 0
    told: bool = False
    """Whether the thread has been told that the day's budget is used up."""

    removal: str | None = None
    """The key of the last request to remove an item."""
    removed: str = ""
    """The item that this request meant."""


HEARTBEAT_JOB = JobKind(JobType.HEARTBEAT, HeartbeatSpec, HeartbeatState)
HEARTBEAT_TURN = TurnKind("heartbeat", TurnData, TurnData)
"""A turn that runs one item of the list. The item is its prompt."""
