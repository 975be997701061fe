"""A schedule as people write it: `every 15m`, `in 20m`, `at 2027-03-01 09:00` or a cron expression."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hub.core.durations import parse_duration
from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.features.schedules.times.expression import Expression
from hub.features.schedules.times.zones import first_reached, wall_time

LONGEST_SCHEDULE = 400
_YEARS = range(1970, 9000)
_UNIT_WORD = re.compile(r"(?<=[\d ])(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?\b")
_MOMENT = re.compile(r"(?:(\d{4}-\d\d-\d\d)[ t])?(\d\d?:\d\d(?::\d\d)?) ?(z|[+-]\d\d(?::?[0-5]\d)?)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Every:
    interval: timedelta
    start: datetime

    def after(self, instant: datetime) -> datetime:
        return self.start + ((instant - self.start) // self.interval + 1) * self.interval


@dataclass(frozen=True, slots=True)
class Once:
    at: datetime

    def after(self, instant: datetime) -> datetime | None:
        return self.at if self.at > instant else None


Schedule = Every | Once | Expression


def tidy(text: str) -> str:
    return " ".join(text.lower().split())


def counts_elapsed_time(text: str) -> bool:
    return tidy(text).startswith(("every ", "in "))


def parse_schedule(text: str, zone: ZoneInfo, now: datetime) -> Schedule:
    """Refuses one that can never run. `now` is in UTC, and is where `every` and `in` count from."""
    if len(text) > LONGEST_SCHEDULE:
        raise InputError(f"A schedule has at most {LONGEST_SCHEDULE} characters. Shorten it.")
    word, _, rest = tidy(text).partition(" ")
    schedule: Schedule
    if word == "every" and rest[:1].isdigit():
        schedule = Every(parse_length(rest), now)
    elif word == "in" and rest[:1].isdigit():
        schedule = Once(now + parse_length(rest))
    elif word == "at":
        schedule = Once(_moment(rest, zone, now))
    else:
        schedule = Expression.parse(tidy(text), zone, now)
    if schedule.after(now) is None:
        why = "has passed" if word == "at" else "never comes"
        raise InputError(f"{beginning(text, 80)!r} {why} in {zone.key}. Choose a time that lies ahead.")
    return schedule


def upcoming(schedule: Schedule, now: datetime, count: int) -> list[datetime]:
    times = [now]
    while len(times) <= count and (following := schedule.after(times[-1])) and following.year in _YEARS:
        times.append(following)
    return times[1:]


def parse_length(text: str) -> timedelta:
    """A duration, whose units may be spelt out."""
    seconds = parse_duration(_UNIT_WORD.sub(lambda unit: unit[unit.lastindex or 0], text.lower()))
    if seconds < 1:
        raise InputError(f"{beginning(text, 40)!r} is too short. Write at least 1s.")
    return timedelta(seconds=round(seconds))


def parse_instant(text: str, zone: ZoneInfo) -> datetime:
    """ISO 8601. With no offset it is read in the zone."""
    try:
        written = _within_range(datetime.fromisoformat(text.strip().upper()))
    except ValueError:
        raise InputError(
            f"{beginning(text, 40)!r} is not a time. Write one such as 2027-01-04T10:00:00+01:00."
        ) from None
    return written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)


def _moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """A time with no date is the next such time."""
    match = _MOMENT.fullmatch(text)
    if not match or (match[3] and not match[1]):
        raise InputError(
            f"{beginning(text, 40)!r} is not a time. Write `at 2027-03-01 09:00`, or `at 09:00` for the next one."
        )
    day = match[1]
    clock = match[2].zfill(5 if len(match[2]) < 6 else 8)
    offset = (match[3] or "").upper()
    try:
        if day:
            written = _within_range(datetime.fromisoformat(f"{day}T{clock}{offset}"))
            return written.astimezone(UTC) if offset else first_reached(written, zone)
        today = datetime.combine(wall_time(now, zone).date(), time.fromisoformat(clock))
    except ValueError as error:
        raise InputError(f"There is no such time as {beginning(text, 40)!r}: {error}. Correct it.") from None
    return next(at for days in range(3) if (at := first_reached(today + timedelta(days), zone)) > now)


def _within_range(moment: datetime) -> datetime:
    if moment.year not in _YEARS:
        raise ValueError(f"the year must be in {_YEARS[0]}..{_YEARS[-1]}")
    return moment
