"""The tables of jobs and their runs."""

from enum import StrEnum
from typing import Any

from tortoise import Model, fields

from hub.core.toolcalls import Mode
from hub.store.fields import AddressField, AskerField


class JobType(StrEnum):
    """These are the names under which the kinds of job are stored."""

    PROMPT = "prompt"
    CAMPAIGN = "campaign"
    VERIFY = "verify"
    HEARTBEAT = "heartbeat"
    NUDGE = "nudge"
    WATCH = "watch"


class JobStatus(StrEnum):
    """A job's status says whether it runs when it is due. An ended job never runs again."""

    ACTIVE = "active"
    PAUSED = "paused"
    ENDED = "ended"


class Job(Model):
    """A job is work that starts by itself: a cron job, a heartbeat, a nudge or a watch."""

    id = fields.CharField(16, primary_key=True)
    key = fields.CharField(560, unique=True)
    kind = fields.CharEnumField(JobType, max_length=16)
    text = fields.TextField()
    spec: dict[str, Any] = fields.JSONField(default=dict)
    """The settings that are particular to its kind. Read them with `JobKind.spec`."""
    schedule = fields.TextField()
    zone = fields.CharField(64)
    repeats = fields.BooleanField(default=True)

    asker = AskerField()
    address = AddressField(db_index=True)
    chat = AddressField(db_index=True)
    """The address without its thread. The job can be seen and controlled from anywhere in it."""
    owner = fields.IntField(null=True, db_index=True)
    workspace = fields.CharField(64)
    agent = fields.CharField(64, null=True)
    mode = fields.CharEnumField(Mode, max_length=16)
    max_seconds = fields.FloatField()
    """This limit and `max_usd` apply to each run."""
    max_usd = fields.FloatField(null=True)
    derived = fields.BooleanField(default=False)
    """Whether it was created by a turn that no person had asked for."""

    status = fields.CharEnumField(JobStatus, max_length=16, default=JobStatus.ACTIVE)
    reason = fields.TextField(default="")
    """Why it is paused or has ended, in Markdown."""
    next_at = fields.DatetimeField(null=True)
    ends_at = fields.DatetimeField(null=True)
    run_now = fields.BooleanField(default=False, db_index=True)
    runs = fields.IntField(default=0)
    failures = fields.IntField(default=0)
    """How many runs in a row have failed."""
    checkout = fields.CharField(64, null=True)
    """The checkout of the last run that had a session of its own. The next run may reuse it."""
    state: dict[str, Any] = fields.JSONField(default=dict)
    """What its kind remembers between runs. Read it with `JobKind.state`."""
    revision = fields.IntField(default=0)
    created_at = fields.DatetimeField()
    changed_at = fields.DatetimeField(db_index=True)

    last_active_column = "changed_at"

    class Meta:
        table = "jobs"
        indexes = (("status", "next_at"),)


class RunStatus(StrEnum):
    """A run's status says whether it is still going, or how it ended."""

    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    STOPPED = "stopped"
    """A person stopped it."""
    SKIPPED = "skipped"
    """The run before it had not finished."""


class JobRun(Model):
    """A run is one entry in a job's history. Its work is a turn or a campaign."""

    id = fields.BigIntField(primary_key=True)
    job: fields.ForeignKeyRelation[Job] = fields.ForeignKeyField("hub.Job", related_name="history")
    job_id: str
    number = fields.IntField()
    due_at = fields.DatetimeField()
    late = fields.BooleanField(default=False)
    by_hand = fields.BooleanField(default=False)
    status = fields.CharEnumField(RunStatus, max_length=16, default=RunStatus.RUNNING, db_index=True)
    detail = fields.TextField(default="")
    turn = fields.BigIntField(null=True)
    campaign = fields.CharField(32, null=True)
    cost_usd = fields.FloatField(null=True)
    seconds = fields.FloatField(default=0)
    """How much of its deadline it has used."""
    started_at = fields.DatetimeField()
    finished_at = fields.DatetimeField(null=True)

    class Meta:
        table = "job_runs"
        unique_together = (("job", "number"),)


class PersonZone(Model):
    """This is the time zone in which a person's new schedules are read."""

    person = fields.IntField(primary_key=True)
    zone = fields.CharField(64)

    class Meta:
        table = "person_zones"
