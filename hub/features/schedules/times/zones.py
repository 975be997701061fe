"""Converts between wall-clock times and instants. Instants are in UTC, so that adding to one adds elapsed time."""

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
    """Returns the instants at which the zone's clocks show that time.

    There are none if the clocks skip it when they go forward, and two if they repeat it when they go back.
    """
    readings = {wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(instant for instant in readings if wall_time(instant, zone) == wall)


def first_reached(wall: datetime, zone: ZoneInfo) -> datetime:
    """Returns the first occurrence of the time. If the clocks skip it, returns the moment at which they go forward."""
    while not (found := occurrences(wall, zone)):
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return found[0]
