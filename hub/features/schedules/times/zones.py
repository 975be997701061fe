"""From what a wall clock reads to instants. Instants are in UTC, where comparing and adding mean elapsed time."""

import difflib
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from hub.core.errors import InputError
from hub.core.markup import beginning


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        nearest = difflib.get_close_matches(name[:64].title(), sorted(available_timezones()), n=1, cutoff=0.8)
        example = nearest[0] if nearest else "Europe/Berlin"
        raise InputError(
            f"{beginning(name, 64)!r} is not a time zone. Write an IANA name, such as {example}."
        ) from None


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


def occurrences(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """When the zone's clocks read that: never in a gap, and twice in a fold."""
    readings = {wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(instant for instant in readings if wall_time(instant, zone) == wall)


def first_reached(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first occurrence, or the end of the gap that swallows it."""
    while not (found := occurrences(wall, zone)):
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return found[0]
