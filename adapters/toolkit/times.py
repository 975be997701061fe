"""The platforms' timestamps."""

from datetime import UTC, datetime


def moment(count: float | None, per_second: int = 1) -> datetime | None:
    """The time that so many ticks since 1970 stand for. None where a server sent none, or nonsense."""
    try:
        return datetime.fromtimestamp(count / per_second, UTC) if count else None
    except (OverflowError, OSError, TypeError, ValueError):
        return None
