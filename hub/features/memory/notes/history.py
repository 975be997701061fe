"""The history is one note for each day. The older a day is, the less of it a prompt shows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from hub.core.markup import shorten
from hub.features.memory import files
from hub.features.memory.notes.entries import entries, title_of
from hub.settings.memory import HistorySettings

FOLDER = "history"
FILE_NAME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.md"
_ONE_LINE = 100


@dataclass(frozen=True, slots=True)
class Day:
    """The parsed history note of one day."""

    day: date
    title: str
    entries: tuple[str, ...]

    @classmethod
    def parse(cls, path: Path, text: str) -> "Day":
        title = title_of(text).removeprefix(path.stem).lstrip(":-— ")
        return cls(date.fromisoformat(path.stem), title, tuple(entries(text)))


def note_of(day: date) -> str:
    """Returns the path of the day's note, relative to its bank's folder."""
    return f"{FOLDER}/{day}.md"


def days_in(folder: Path) -> Iterator[tuple[date, Path]]:
    """Yields the date and path of each history note, newest first."""
    for name in reversed(files.names_in(folder / FOLDER)):
        with suppress(ValueError):
            if re.fullmatch(FILE_NAME, name):
                yield date.fromisoformat(name[:10]), folder / FOLDER / name


def faded(day: Day, today: date, settings: HistorySettings) -> list[str]:
    """Returns the lines that a prompt shows of the day. With age that is all, one entry, the title, then nothing."""
    age = (today - day.day).days
    count = len(day.entries)
    heading = f"{day.day} ({day.title})" if day.title else str(day.day)
    if not count or age > settings.line_days:
        return []
    if age <= settings.whole_days:
        return [f"{heading}: {day.entries[0]}", *(f"{day.day}: {entry}" for entry in day.entries[1:])]
    if age <= settings.brief_days:
        return [f"{heading}: {day.entries[0]}" + (f" (and {count - 1} more)" if count > 1 else "")]
    return [f"{day.day}: {shorten(day.title or day.entries[0], _ONE_LINE)}"]


def prune(folder: Path, today: date, settings: HistorySettings) -> None:
    """Deletes the notes that are older than the settings keep."""
    for day, path in days_in(folder):
        if (today - day).days > settings.keep_days:
            path.unlink(missing_ok=True)
