"""The table of groups of subagents."""

from tortoise import Model, fields

from hub.store.fields import AskerField


class Fleet(Model):
    """Subagents that were started together."""

    id = fields.CharField(32, primary_key=True)
    key = fields.CharField(560, unique=True)
    asker = AskerField()
    parent_session = fields.CharField(32, null=True)
    turns: list[int] = fields.JSONField(default=list)
    """The ids of the subagents' turns."""
    reported = fields.BooleanField(default=False, db_index=True)
    """Whether all of them have ended, and the thread has been told."""
    unseen = fields.BooleanField(default=False, db_index=True)
    """Whether the results still have to go into a prompt of the parent's agent."""

    class Meta:
        table = "fleets"
