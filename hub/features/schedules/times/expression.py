"""Cron expressions.

cronsim is only given times without a zone. With a zone, its results go backwards in an hour that the clocks repeat.
"""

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
_HORIZON_YEARS = 50
"""cronsim looks no further ahead than this."""


class NotASchedule(InputError):
    """The text does not look like a schedule at all. It may be a request in plain words."""


@dataclass(frozen=True, slots=True)
class CronExpression:
    """This schedule runs at the times that five cron fields match in a time zone."""

    fields: str
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, zone: ZoneInfo, now: datetime) -> "CronExpression":
        if text.startswith("@") and text not in _NICKNAMES:
            raise InputError(f"{beginning(text, 40)!r} is not a schedule. These names exist: {', '.join(_NICKNAMES)}.")
        fields = _NICKNAMES.get(text, text).split()
        if len(fields) != len(_FIELDS) or fields[0].isalpha():
            raise NotASchedule(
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
                f"It is {_FIELDS[field]}; a range must go from low to high, and a step must be above 0."
            ) from None
        return cls(" ".join(fields), zone)

    def after(self, instant: datetime) -> datetime | None:
        """Returns the first matching time after the instant.

        When the clocks change, a fixed time of day still runs exactly once. An expression with `*` in its minute or
        hour runs whenever the clocks show a matching time.
        """
        minute, hour, *_ = self.fields.split()
        is_fixed = "*" not in minute + hour
        local = instant.astimezone(self.zone)
        # In the first pass through a repeated hour, earlier wall times are still to come, so the search starts earlier.
        repeated = (local.utcoffset() or timedelta()) - (local.replace(fold=1).utcoffset() or timedelta())
        coming: list[datetime] = []
        for wall in CronSim(self.fields, wall_time(instant, self.zone) - repeated):
            if wall.year > instant.year + _HORIZON_YEARS:
                break
            times = [first_reached(wall, self.zone)] if is_fixed else occurrences(wall, self.zone)
            coming += [time for time in times if time > instant]
            if times and times[0] > instant:
                break
        return min(coming, default=None)
