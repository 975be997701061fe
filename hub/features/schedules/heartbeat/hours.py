"""The hours of the day in which a heartbeat is active."""

import re
from dataclasses import dataclass
from datetime import datetime

from hub.core.errors import InputError
from hub.core.markup import beginning

ALL_DAY = "00:00-24:00"
_DAY = 24 * 60
_TIME = r"([0-9]{1,2})(?::([0-5][0-9]))?"


@dataclass(frozen=True, slots=True)
class Hours:
    start: int
    """Minutes since midnight. An `end` before it lies in the next day."""
    end: int

    @classmethod
    def parse(cls, text: str) -> "Hours":
        if match := re.fullmatch(f"{_TIME} ?[-–] ?{_TIME}", text):
            start, end = (int(match[group]) * 60 + int(match[group + 1] or 0) for group in (1, 3))
            if start != end and start < _DAY and end <= _DAY:
                return cls(start, end)
        raise InputError(
            f"{beginning(text, 40)!r} are not hours of a day. Write two different times, such as 09:00-18:00."
        )

    def hold(self, local: datetime) -> bool:
        minute = local.hour * 60 + local.minute
        return self.start <= minute < self.end if self.start < self.end else not self.end <= minute < self.start
