"""What other features and the command line may use of schedules."""

from hub.features.schedules.heartbeat.kinds import HEARTBEAT_TURN
from hub.features.schedules.kinds import JobKind, blank_jobs
from hub.features.schedules.models import Job, JobRun, JobStatus, JobType
from hub.features.schedules.scheduling.handler import JOB_KINDS, JobHandler, JobRegistration
from hub.features.schedules.times.grammar import parse_instant, parse_schedule, upcoming
from hub.features.schedules.times.zones import find_zone

__all__ = [
    "HEARTBEAT_TURN",
    "JOB_KINDS",
    "Job",
    "JobHandler",
    "JobKind",
    "JobRegistration",
    "JobRun",
    "JobStatus",
    "JobType",
    "blank_jobs",
    "find_zone",
    "parse_instant",
    "parse_schedule",
    "upcoming",
]
