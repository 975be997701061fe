"""Decides whether the machine's clock can be believed, by comparing it with the last time that the home saw."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hub.core.clock import Clock
from hub.settings.home import Home
from hub.store.files import write_private
from hub.store.models import AuditRow
from hub.store.registry import all_models

log = logging.getLogger(__name__)

LONGEST_GAP = timedelta(days=40)
"""A hub may be off for this long, or its clock jump this far ahead, before the time has to be confirmed."""
_SAVE_EVERY = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class SeenTime:
    """Holds the times that a home has believed."""

    last: datetime
    latest: datetime
    """The latest time ever believed. It is after `last` if the clock was set back, and a return to it is allowed."""

    def allows(self, now: datetime) -> bool:
        return now <= self.last + LONGEST_GAP or abs(now - self.latest) <= LONGEST_GAP

    def after(self, elapsed: timedelta) -> "SeenTime":
        return SeenTime(self.last + elapsed, self.latest + elapsed)

    def objection(self, now: datetime) -> str:
        """Returns what the operator is told about a time that is not allowed."""
        days = round((now - self.last) / timedelta(days=1))
        return (
            f"The machine's clock says {now:%Y-%m-%d}, which is {days:,} days after the last date "
            f"that this hub saw, {self.last:%Y-%m-%d}. Until that is settled, no old data is deleted and schedules "
            "wait. If the date is wrong, set the clock. If it is right, run `nightdesk clock confirm`."
        )


def read_seen_time(home: Home) -> SeenTime | None:
    try:
        stored = json.loads(_file(home).read_bytes())
        return SeenTime(*(datetime.fromisoformat(stored[name]).astimezone(UTC) for name in ("last", "latest")))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def write_seen_time(home: Home, seen: SeenTime) -> None:
    write_private(_file(home), json.dumps({"last": seen.last.isoformat(), "latest": seen.latest.isoformat()}))


def _file(home: Home) -> Path:
    return home.root / "clock.json"


class Timekeeper:
    """Tells a running hub whether to trust its clock.

    Whatever deletes by age, or fires at a time, asks `is_in_doubt` first.
    """

    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock
        self._origin = clock.origin()
        self._seen = SeenTime(clock.now(), clock.now())
        self._seen_at = clock.monotonic()
        self._saved: SeenTime | None = None
        self._was_in_doubt = False
        self.on_settled: list[Callable[[], object]] = []
        """Each is called when a doubt has ended, because the time was confirmed or the clock was put right."""

    async def start(self) -> None:
        self._saved = await asyncio.to_thread(read_seen_time, self._home)
        if self._saved:
            self._believe(self._saved)
        elif stored := await _last_stored_time():
            self._believe(SeenTime(stored, stored))
        await self.look()

    @property
    def seen(self) -> SeenTime:
        """The believed times, advanced by the monotonic clock, which nobody can set."""
        return self._seen.after(timedelta(seconds=self._clock.monotonic() - self._seen_at))

    @property
    def is_in_doubt(self) -> bool:
        in_doubt = not self.seen.allows(self._clock.now())
        if in_doubt:
            self._was_in_doubt = True
        return in_doubt

    def is_doubted(self, time: datetime) -> bool:
        """Whether that time was read from a clock that was in doubt, and has not been confirmed."""
        return not self.seen.allows(time)

    def now_at_the_earliest(self) -> datetime:
        """Returns the time without any jump ahead since the start, so that no jump makes data look old."""
        return min(self._clock.now(), self._origin + timedelta(seconds=self._clock.monotonic()))

    async def look(self) -> None:
        """Notices a confirmation by the operator, and keeps the home's record of the time up to date."""
        if self.is_in_doubt:
            recorded = await asyncio.to_thread(read_seen_time, self._home)
            if recorded and recorded.allows(self._clock.now()):
                self._believe(recorded)
        now = self._clock.now()
        if self.seen.allows(now):
            self._believe(SeenTime(now, max(now, self._seen.latest)))
            if self._was_in_doubt:
                self._was_in_doubt = False
                self._origin = self._clock.origin()
                for callback in self.on_settled:
                    callback()
        await self._save()

    def _believe(self, seen: SeenTime) -> None:
        self._seen = seen
        self._seen_at = self._clock.monotonic()

    async def _save(self) -> None:
        seen = self.seen
        if self._saved and abs(seen.last - self._saved.last) < _SAVE_EVERY:
            return
        self._saved = seen
        try:
            await asyncio.to_thread(write_seen_time, self._home, seen)
        except OSError as error:
            log.warning("%s cannot be written: %s", _file(self._home), error)


async def _last_stored_time() -> datetime | None:
    """Returns the latest time in the database, for a home with no record of the time, such as one from 0.1.0."""
    times = []
    for table in all_models():
        column = getattr(table, "last_active_column", None)
        if column and (row := await table.all().order_by(f"-{column}").first()):
            times.append(getattr(row, column))
    if audited := await AuditRow.all().order_by("-number").first():
        with suppress(ValueError, LookupError, TypeError):
            times.append(datetime.fromisoformat(json.loads(audited.entry)["at"]).astimezone(UTC))
    return max(times, default=None)
