"""Banks, and the facts and episodes in them. Both search indexes are made from these rows."""

from enum import StrEnum

from tortoise import Model, fields

from hub.core.turns import Audience

LONGEST_TEXT = 20_000
LONGEST_NAME = 200
"""Of a speaker or a fact's key."""
LONGEST_REF = 600
"""And of a conversation's name."""
DEFAULT_IMPORTANCE = 0.5
"""The importance of a memory of which nothing more is known."""
NOT_EMBEDDED = 0
PLACES_PER_CONVERSATION = 2**24


class BankKind(StrEnum):
    WORKSPACE = "workspace"
    PERSON = "person"
    NAMED = "named"


class Bank(Model):
    id = fields.IntField(primary_key=True)
    name = fields.CharField(96, unique=True)
    """Retirement adds `~` and the id, which frees the name."""
    kind = fields.CharEnumField(BankKind, max_length=16)
    owner = fields.TextField()
    """A workspace's path or a person's id. Empty for a scratch workspace and a named bank."""
    audience = fields.CharEnumField(Audience, max_length=16)
    created_at = fields.DatetimeField()
    retired_at = fields.DatetimeField(null=True)

    class Meta:
        table = "banks"


class MemoryKind(StrEnum):
    EPISODE = "episode"
    FACT = "fact"


class Memory(Model):
    id = fields.BigIntField(primary_key=True)
    bank: fields.ForeignKeyRelation[Bank] = fields.ForeignKeyField("hub.Bank", related_name="memories")
    bank_id: int
    ref = fields.CharField(LONGEST_REF)
    """Its writer's name for it, such as an imported id. Writing it again makes no second row."""
    kind = fields.CharEnumField(MemoryKind, max_length=16)
    key = fields.CharField(LONGEST_NAME, default="")
    """A fact's. Its value is the text."""
    text = fields.TextField()
    speaker = fields.CharField(LONGEST_NAME, default="")
    conversation = fields.CharField(LONGEST_REF, default="")
    place = fields.BigIntField(null=True, db_index=True)
    """Lines that follow each other in a conversation have consecutive places."""
    at = fields.DatetimeField()
    source = fields.TextField(default="")
    importance = fields.FloatField(default=DEFAULT_IMPORTANCE)
    tags: list[str] = fields.JSONField(default=list)
    superseded_at = fields.DatetimeField(null=True)
    superseded_by = fields.TextField(default="")
    space = fields.BigIntField(null=True, default=NOT_EMBEDDED, db_index=True)
    """The number of the vector space that holds it as it now reads. None while it is superseded."""

    may_name_blobs = False

    class Meta:
        table = "memories"
        unique_together = (("bank", "ref"),)
        indexes = (("bank_id", "conversation", "place"), ("bank_id", "key"), ("bank_id", "superseded_at"))

    @property
    def wording(self) -> str:
        """What is searched and shown."""
        return f"{self.key}: {self.text}" if self.key else self.text


class StaleVector(Model):
    """A vector that is still to be deleted."""

    id = fields.BigIntField(primary_key=True)
    bank = fields.IntField()
    memory = fields.BigIntField()

    class Meta:
        table = "stale_vectors"
