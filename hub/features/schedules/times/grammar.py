"""Parses a schedule as people write it: `every 15m`, `in 20m`, `at 2027-03-01 09:00` or a cron expression."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hub.core.durations import parse_duration
from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.features.schedules.times.expression import CronExpression
from hub.features.schedules.times.zones import first_reached, wall_time

LONGEST_SCHEDULE = 400
_YEARS = range(1970, 9000)
_UNIT_WORD = re.compile(r"(?<=[\d ])(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?\b")
_MOMENT = re.compile(r"(?:(\d{4}-\d\d-\d\d)[ t])?(\d\d?:\d\d(?::\d\d)?) ?(z|[+-]\d\d(?::?[0-5]\d)?)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Every:
    """This schedule repeats at a fixed interval, counted from its start."""

    interval: timedelta
    start: datetime

    def after(self, instant: datetime) -> datetime:
        return self.start + ((instant - self.start) // self.interval + 1) * self.interval


@dataclass(frozen=True, slots=True)
class Once:
    """This schedule runs a single time."""

    at: datetime

    def after(self, instant: datetime) -> datetime | None:
        return self.at if self.at > instant else None


Schedule = Every | Once | CronExpression


def normalize_schedule(text: str) -> str:
    return " ".join(text.lower().split())


def counts_elapsed_time(text: str) -> bool:
    """Whether the schedule is a length of time, and not a time on the wall clock."""
    return normalize_schedule(text).startswith(("every ", "in "))


def parse_schedule(text: str, zone: ZoneInfo, now: datetime) -> Schedule:
    """Refuses a schedule that can never run. `every` and `in` count from `now`, which is in UTC."""
    if len(text) > LONGEST_SCHEDULE:
        raise InputError(f"A schedule has at most {LONGEST_SCHEDULE} characters. Shorten it.")
    word, _, rest = normalize_schedule(text).partition(" ")
    schedule: Schedule
    if word == "every" and rest[:1].isdigit():
        schedule = Every(parse_length(rest), now)
    elif word == "in" and rest[:1].isdigit():
        schedule = Once(now + parse_length(rest))
    elif word == "at":
        schedule = Once(_parse_at(rest, zone, now))
    else:
        schedule = CronExpression.parse(normalize_schedule(text), zone, now)
    if schedule.after(now) is None:
        why = "has passed" if word == "at" else "never comes"
        raise InputError(f"{beginning(text, 80)!r} {why} in {zone.key}. Choose a time that lies ahead.")
    return schedule


def upcoming(schedule: Schedule, now: datetime, count: int) -> list[datetime]:
    """Returns the schedule's next times, up to `count` of them."""
    times: list[datetime] = []
    previous = now
    while len(times) < count:
        following = schedule.after(previous)
        if following is None or following.year not in _YEARS:
            break
        times.append(following)
        previous = following
    return times


def parse_length(text: str) -> timedelta:
    """Parses a duration such as `15m`. Its units may be spelt out, as in `15 minutes`."""
    seconds = parse_duration(_UNIT_WORD.sub(lambda unit: unit[unit.lastindex or 0], text.lower()))
    if seconds < 1:
        raise InputError(f"{beginning(text, 40)!r} is too short. Write at least 1s.")
    return timedelta(seconds=round(seconds))


def parse_instant(text: str, zone: ZoneInfo) -> datetime:
    """Parses an ISO 8601 time. One with no offset is read in the zone."""
    try:
        written = _within_range(datetime.fromisoformat(text.strip().upper()))
    except ValueError:
        raise InputError(
            f"{beginning(text, 40)!r} is not a time. Write one such as 2027-01-04T10:00:00+01:00."
        ) from None
    return written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)


def _parse_at(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """Parses what follows `at`. A time with no date means the next such time."""
    match = _MOMENT.fullmatch(text)
    # An offset needs a date.
    if not match or (match[3] and not match[1]):
        raise InputError(
            f"{beginning(text, 40)!r} is not a time. Write `at 2027-03-01 09:00`, or `at 09:00` for the next one."
        )
    day = match[1]
    # `fromisoformat` needs a two-digit hour.
    clock = match[2].zfill(5 if len(match[2]) < 6 else 8)
    offset = (match[3] or "").upper()
    try:
        if day:
            written = _within_range(datetime.fromisoformat(f"{day}T{clock}{offset}"))
            return written.astimezone(UTC) if offset else first_reached(written, zone)
        today = datetime.combine(wall_time(now, zone).date(), time.fromisoformat(clock))
    except ValueError as error:
        raise InputError(f"There is no such time as {beginning(text, 40)!r}: {error}. Correct it.") from None
    candidates = (first_reached(today + timedelta(days), zone) for days in range(3))
    return next(candidate for candidate in candidates if candidate > now)


def _within_range(moment: datetime) -> datetime:
    if moment.year not in _YEARS:
        raise ValueError(f"the year must be in {_YEARS[0]}..{_YEARS[-1]}")
    return moment
