"""The hours of the day in which a heartbeat is active."""

import re
from dataclasses import dataclass
from datetime import datetime

from hub.core.errors import InputError
from hub.core.markup import beginning

ALL_DAY = "00:00-24:00"
_MINUTES_IN_DAY = 24 * 60
_TIME = r"([0-9]{1,2})(?::([0-5][0-9]))?"


@dataclass(frozen=True, slots=True)
class ActiveHours:
    """This is a range of local times of day, which may span midnight."""

    start: int
    """Minutes since midnight. If `end` is smaller, it lies in the next day."""
    end: int

    @classmethod
    def parse(cls, text: str) -> "ActiveHours":
        if match := re.fullmatch(f"{_TIME} ?[-–] ?{_TIME}", text):
            start = int(match[1]) * 60 + int(match[2] or 0)
            end = int(match[3]) * 60 + int(match[4] or 0)
            if start != end and start < _MINUTES_IN_DAY and end <= _MINUTES_IN_DAY:
                return cls(start, end)
        raise InputError(
            f"{beginning(text, 40)!r} are not hours of a day. Write two different times, such as 09:00-18:00."
        )

    def contains(self, local: datetime) -> bool:
        minute = local.hour * 60 + local.minute
        if self.start < self.end:
            return self.start <= minute < self.end
        return minute >= self.start or minute < self.end
