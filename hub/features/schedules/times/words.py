"""Times, as a person reads them."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from hub.core.durations import format_duration


def say_time(instant: datetime, zone: ZoneInfo, now: datetime) -> str:
    """Such as `tomorrow at 09:00`, or `Monday 26 October at 09:00`."""
    local = instant.astimezone(zone)
    today = now.astimezone(zone).date()
    date = f"{local:%A} {local.day} {local:%B}" + (f" {local.year}" if local.year != today.year else "")
    day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - today).days, date)
    to_the_second = local.second and abs((instant - now).total_seconds()) < 600
    return f"{day} at {local:%H:%M:%S}" if to_the_second else f"{day} at {local:%H:%M}"


def say_next(times: Sequence[datetime], zone: ZoneInfo, now: datetime) -> str:
    first, *later = (say_time(time, zone, now) for time in times)
    wait = format_duration(max(0, (times[0] - now).total_seconds()))
    return f"{first} ({zone.key}, in {wait})" + (f", then {' and '.join(later)}" if later else "")
