"""The subagents that were started together."""

from tortoise import Model, fields

from hub.store.fields import AskerField


class Fleet(Model):
    """Subagents that were started together."""

    id = fields.CharField(32, primary_key=True)
    key = fields.CharField(560, unique=True)
    asker = AskerField()
    parent_session = fields.CharField(32, null=True)
    turns: list[int] = fields.JSONField(default=list)
    reported = fields.BooleanField(default=False, db_index=True)
    unseen = fields.BooleanField(default=False, db_index=True)
    """The parent's agent has not had the results yet."""

    class Meta:
        table = "fleets"
