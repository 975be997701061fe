"""The `[retention]` table."""

from pydantic import Field, field_validator

from hub.settings.fields import Duration, Table

_DAY = 86400


class RetentionSettings(Table):
    transcripts: Duration = 365 * _DAY
    messages: Duration = 90 * _DAY
    evidence: Duration = 90 * _DAY
    downloads: Duration = 7 * _DAY
    backups: int = Field(5, ge=1)
    """How many of those in the home's own folder of backups."""

    @field_validator("transcripts", "messages", "evidence")
    @classmethod
    def _outlasts_repeats(cls, seconds: float) -> float:
        if seconds < 2 * _DAY:
            raise ValueError(
                "Write 2d or more: a platform may deliver a message again for a day, and it must be known."
            )
        return seconds
