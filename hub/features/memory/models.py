"""What memory keeps about its own work. The memories themselves are in `recall`, and in files."""

from enum import StrEnum
from typing import Any

from tortoise import Model, fields

from hub.features.memory.search.models import Bank
from hub.store.fields import AddressField


class Bookmark(Model):
    """How far the turns have been recorded as episodes. There is one."""

    id = fields.IntField(primary_key=True)
    turn = fields.BigIntField(default=0)
    unfinished: list[int] = fields.JSONField(default=list)
    """Turns before that one that had not ended."""

    class Meta:
        table = "memory_bookmark"


class BankActivity(Model):
    """A bank's latest conversation."""

    id = fields.IntField(primary_key=True)
    """The bank's."""
    session = fields.CharField(32)
    at = fields.DatetimeField()
    digested = fields.BooleanField(default=False)
    """No pass is owed."""

    class Meta:
        table = "bank_activity"


class Shown(Model):
    """What an agent's session has been told from memory."""

    session = fields.CharField(32, primary_key=True)
    agent_session = fields.CharField(1024, null=True)
    keys: list[str] = fields.JSONField(default=list)

    class Meta:
        table = "memory_shown"


class Forgetting(Model):
    """Keeps a conversation that began before it from recording the same words again."""

    id = fields.BigIntField(primary_key=True)
    bank = fields.IntField(db_index=True)
    words: list[str] = fields.JSONField()
    """Their digests."""
    turn = fields.BigIntField(null=True)
    """The one that asked for it, which is not recorded either."""
    at = fields.DatetimeField()

    class Meta:
        table = "forgettings"


class PassKind(StrEnum):
    NOTES = "notes"
    SUMMARY = "summary"
    DEEP = "deep"


class PassStatus(StrEnum):
    RUNNING = "running"
    WRITING = "writing"
    """Its result has committed, and its files are to follow."""
    DONE = "done"
    YIELDED = "yielded"
    FAILED = "failed"
    UNDOING = "undoing"
    UNDONE = "undone"


class Pass(Model):
    id = fields.BigIntField(primary_key=True)
    bank: fields.ForeignKeyRelation[Bank] = fields.ForeignKeyField("hub.Bank", related_name="passes", db_index=True)
    bank_id: int
    kind = fields.CharEnumField(PassKind, max_length=16)
    status = fields.CharEnumField(PassStatus, max_length=16, default=PassStatus.RUNNING, db_index=True)
    detail = fields.TextField(default="")
    turn = fields.BigIntField(null=True)
    read_to = fields.BigIntField()
    """The last episode that it dealt with. Until it succeeds, the last one that there was."""
    edits: list[dict[str, Any]] = fields.JSONField(default=list)
    """To notes."""
    made: list[int] = fields.JSONField(default=list)
    superseded: list[int] = fields.JSONField(default=list)
    at = fields.DatetimeField()

    class Meta:
        table = "passes"


class ProposalKind(StrEnum):
    LESSON = "lesson"
    SKILL = "skill"


class ProposalState(StrEnum):
    WAITING = "waiting"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"


class Proposal(Model):
    """A lesson or a skill that counts only once a person accepts it."""

    id = fields.CharField(32, primary_key=True)
    bank: fields.ForeignKeyRelation[Bank] = fields.ForeignKeyField("hub.Bank", related_name="proposals")
    bank_id: int
    """Whose readers may see it."""
    workspace = fields.CharField(64)
    kind = fields.CharEnumField(ProposalKind, max_length=16)
    content: dict[str, Any] = fields.JSONField()
    origin = fields.TextField()
    from_pass = fields.BigIntField(null=True)
    state = fields.CharEnumField(ProposalState, max_length=16, default=ProposalState.WAITING, db_index=True)
    decided_by = fields.TextField(default="")
    address = AddressField(null=True)
    """Of its card. None until it has one."""
    at = fields.DatetimeField()

    class Meta:
        table = "proposals"
