"""Cron expressions. cronsim matches wall-clock times, and is kept from zones, in whose folds it goes backwards."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from hub.core.errors import InputError
from hub.core.markup import beginning
from hub.features.schedules.times.zones import first_reached, occurrences, wall_time

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, and must exist in one of the months",
    "month": "1-12 or jan-dec",
    "day-of-week": "0-7 or sun-sat",
}
_HORIZON = 50
"""Years. As far as cronsim looks."""


class NoSchedule(InputError):
    """The text has the shape of none, as when it is prose."""


@dataclass(frozen=True, slots=True)
class Expression:
    fields: str
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, zone: ZoneInfo, now: datetime) -> "Expression":
        if text.startswith("@") and text not in _NICKNAMES:
            raise InputError(f"{beginning(text, 40)!r} is not a schedule. These names exist: {', '.join(_NICKNAMES)}.")
        fields = _NICKNAMES.get(text, text).split()
        if len(fields) != len(_FIELDS) or fields[0].isalpha():
            raise NoSchedule(
                f"{beginning(text, 80)!r} is not a schedule. Write five cron fields ({', '.join(_FIELDS)}) such as "
                "`0 9 * * 1-5`, or `every 15m`, `in 20m` or `at 2027-03-01 09:00`."
            )
        # Sunday is 0 to cronsim, which would make `fri-sun` run backwards.
        fields[-1] = re.sub(r"(mon|tue|wed|thu|fri|sat)-sun", r"\1-7", fields[-1])
        try:
            CronSim(" ".join(fields), wall_time(now, zone))
        except CronSimError as error:
            field = str(error).removeprefix("Bad ")
            raise InputError(
                f"The {field} in {beginning(text, 80)!r} is wrong. "
                f"It is {_FIELDS[field]}; a range rises, and a step is above 0."
            ) from None
        return cls(" ".join(fields), zone)

    def after(self, instant: datetime) -> datetime | None:
        minute, hour, *_ = self.fields.split()
        is_fixed = "*" not in minute + hour
        local = instant.astimezone(self.zone)
        # From the first pass through a fold, earlier readings of the clock are still to come.
        repeated = (local.utcoffset() or timedelta()) - (local.replace(fold=1).utcoffset() or timedelta())
        coming: list[datetime] = []
        for wall in CronSim(self.fields, wall_time(instant, self.zone) - repeated):
            if wall.year > instant.year + _HORIZON:
                break
            times = [first_reached(wall, self.zone)] if is_fixed else occurrences(wall, self.zone)
            coming += [time for time in times if time > instant]
            if times and times[0] > instant:
                break
        return min(coming, default=None)
