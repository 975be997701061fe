"""Formats times for people to read."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from hub.core.durations import format_duration


def format_time(instant: datetime, zone: ZoneInfo, now: datetime) -> str:
    """Returns a text such as `tomorrow at 09:00`, or `Monday 26 October at 09:00`."""
    local = instant.astimezone(zone)
    today = now.astimezone(zone).date()
    date = f"{local:%A} {local.day} {local:%B}"
    if local.year != today.year:
        date += f" {local.year}"
    day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - today).days, date)
    to_the_second = local.second and abs((instant - now).total_seconds()) < 600
    return f"{day} at {local:%H:%M:%S}" if to_the_second else f"{day} at {local:%H:%M}"


def format_next_times(times: Sequence[datetime], zone: ZoneInfo, now: datetime) -> str:
    """Returns a text such as `today at 10:00 (UTC, in 30m), then tomorrow at 10:00`."""
    first, *later = (format_time(time, zone, now) for time in times)
    wait = format_duration(max(0, (times[0] - now).total_seconds()))
    text = f"{first} ({zone.key}, in {wait})"
    if later:
        text += f", then {' and '.join(later)}"
    return text
