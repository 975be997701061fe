"""Finds the days that a query refers to, such as `last week` or `March 2027`."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

_MONTHS = "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?"
_MONTH_PATTERNS = [*_MONTHS.split(), "nov(?:ember)?", "dec(?:ember)?"]
_MONTH = rf"(?P<month>{'|'.join(_MONTH_PATTERNS)})\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DATE_PATTERNS = (
    rf"{_YEAR}[-/年](?P<month>[01]?\d)(?:[-/月](?P<day>[0-3]?\d))?(?!\d)",
    r"(?P<month>[01]?\d)月(?:(?P<day>[0-3]?\d)[日号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|of|during|since|last|early|late|mid)[ -]{_MONTH}",
    rf"\b(?P<season>{'|'.join(_SEASONS)}),? (?:of )?{_YEAR}",
    rf"\b(?:in|of|during) {_YEAR}",
)
"""The most exact pattern comes first. What one matches is hidden from the later ones."""
_DAYS_AGO = {"today": (0, 0), "yesterday": (1, 1), "this week": (6, 0), "last week": (13, 4), "last month": (55, 15)}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"day": 1, "week": 7, "month": 30}
_YEARS_BACK = 6
"""A date without a year is looked for in this many past years."""
_HALF_LIFE_AFTER = 7
_HALF_LIFE_BEFORE = 2


@dataclass(frozen=True, slots=True)
class Period:
    """A range of days, including the first and the last."""

    first: date
    last: date

    def closeness(self, day: date) -> float:
        """Returns 1 for a day in the period, and less the further away it is.

        It falls more slowly after the period than before it, because people mostly talk about things afterwards.
        """
        late = (day - self.last).days
        early = (self.first - day).days
        return math.pow(0.5, max(0, late / _HALF_LIFE_AFTER, early / _HALF_LIFE_BEFORE))


def periods_in(text: str, today: date) -> list[Period]:
    """Returns every period that the text mentions. A date without a year gives one for each recent year."""
    text = text.lower()
    found = list(_relative(text, today))
    for pattern in _DATE_PATTERNS:
        for match in re.finditer(pattern, text):
            year = match.groupdict().get("year")
            years = [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 1)
            for each in years:
                with suppress(ValueError):
                    found.append(_period(each, match.groupdict()))
        text = re.sub(pattern, " ", text)
    return found


def _period(year: int, parts: dict[str, str | None]) -> Period:
    """Builds the period from the named groups of a date pattern. Raises `ValueError` if there is no such date."""
    if season := parts.get("season"):
        return _months(year, _SEASONS[season], 3)
    if not (name := parts.get("month")):
        return _months(year, 1, 12)
    month = next((n for n, pattern in enumerate(_MONTH_PATTERNS, 1) if re.fullmatch(pattern, name)), None) or int(name)
    if day := parts.get("day"):
        return Period(date(year, month, int(day)), date(year, month, int(day)))
    return _months(year, month, 1)


def _months(year: int, month: int, count: int) -> Period:
    """Returns the period of `count` whole months that begins with that month."""
    years, end = divmod(month - 1 + count, 12)
    return Period(date(year, month, 1), date(year + years, end + 1, 1) - timedelta(1))


def _relative(text: str, today: date) -> Iterator[Period]:
    """Finds the periods that are given relative to today, such as `yesterday`, `3 days ago` or `on Monday`."""
    spans = [span for words, span in _DAYS_AGO.items() if words in text]
    for count, unit in re.findall(r"\b(\d{1,3}) (day|week|month)s? ago", text):
        days = int(count) * _UNITS[unit]
        leeway = _UNITS[unit] // 2
        spans.append((days + leeway, days - leeway))
    for name in re.findall(rf"\b(?:on|last) ({'|'.join(_WEEKDAYS)})\b", text):
        days = (today.weekday() - _WEEKDAYS.index(name) - 1) % 7 + 1
        spans.append((days, days))
    return (Period(today - timedelta(first), today - timedelta(last)) for first, last in spans)
