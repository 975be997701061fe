"""The table of the work ledger."""

from enum import StrEnum
from typing import Any

from tortoise import Model, fields

from hub.core.errors import InputError


class EntryKind(StrEnum):
    """What a ledger entry records."""

    GOAL = "goal"
    PHASE = "phase"
    NEXT_STEP = "next_step"
    REJECTED = "rejected"
    ARTIFACT = "artifact"


class Cause(StrEnum):
    """Why a phase moved."""

    PLAN = "plan"
    """The phase was next in the plan."""
    PROGRESS = "progress"
    """The agent finished a piece of work."""
    VERDICT = "verdict"
    PERSON = "person"
    LIMIT = "limit"
    """A limit on attempts, time or money was reached."""
    OBSTACLE = "obstacle"
    """Something outside the work got in the way, such as an outage, a conflict or a missing browser."""


class LedgerEntry(Model):
    """One line in the ledger of a session or a campaign."""

    id = fields.BigIntField(primary_key=True)
    book = fields.CharField(32, db_index=True)
    """The id of the ledger, which is that of its campaign or else of its session."""
    kind = fields.CharEnumField(EntryKind, max_length=16)
    text = fields.TextField()
    cause = fields.CharEnumField(Cause, max_length=16, null=True)
    reason = fields.TextField(default="")
    by_agent = fields.BooleanField(default=False)
    at = fields.DatetimeField()

    class Meta:
        table = "ledger"

    async def save(self, *args: Any, **kwargs: Any) -> None:
        if self.kind is EntryKind.PHASE and not (self.cause and self.reason.strip()):
            raise InputError(f"A phase cannot move without a reason and its cause: one of {', '.join(Cause)}.")
        if self.kind is EntryKind.REJECTED and not self.reason.strip():
            raise InputError("Give the reason why the approach was rejected.")
        await super().save(*args, **kwargs)
