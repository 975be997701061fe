"""What other features may use of schedules."""

from hub.features.schedules.heartbeat.rounds import HEARTBEAT
from hub.features.schedules.models import Job, JobKind, JobRun, JobStatus

__all__ = ["HEARTBEAT", "Job", "JobKind", "JobRun", "JobStatus"]
