"""The platforms' timestamps."""

from datetime import UTC, datetime


def from_timestamp(count: float | None, per_second: int = 1) -> datetime | None:
    """Converts a count of ticks since 1970 to a time. Returns None if the count is missing or invalid."""
    try:
        return datetime.fromtimestamp(count / per_second, UTC) if count else None
    except (OverflowError, OSError, TypeError, ValueError):
        return None
