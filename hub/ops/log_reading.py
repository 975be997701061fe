"""Reads the hub's log back, across its rotated files."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from hub.core.errors import InputError

_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_ENTRY_START = re.compile(rf"^(\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d,\d+) ({'|'.join(_LEVELS)}) (\S+): ", re.MULTILINE)
_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class LogEntry:
    """One record of the log."""

    time: str
    level: str
    logger: str
    message: str
    """Includes the traceback, if there is one."""

    def __str__(self) -> str:
        return f"{self.time} {self.level} {self.logger}: {self.message}"


@dataclass(frozen=True, slots=True)
class LogFilter:
    """Selects records by their level, by text that they contain, and by their time."""

    levels: tuple[str, ...]
    text: str
    earliest: str

    @classmethod
    def of(cls, level: str, text: str, seconds: float | None) -> "LogFilter":
        """Matches `level` and above, within the last `seconds` if those are given."""
        if level.upper() not in _LEVELS:
            raise InputError(f"There is no level {level!r}. Choose from: {', '.join(_LEVELS).lower()}.")
        earliest = ""
        if seconds:
            earliest = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() - seconds))
        lowest = _LEVELS.index(level.upper())
        return cls(_LEVELS[lowest:], text.casefold(), earliest)

    def matches(self, record: LogEntry) -> bool:
        return record.level in self.levels and record.time >= self.earliest and self.text in str(record).casefold()


class LogReader:
    """Reads the last records of the log, and then follows what is written to it."""

    def __init__(self, path: Path, log_filter: LogFilter) -> None:
        self._path = path
        self._filter = log_filter
        self._file: BinaryIO | None = None
        self._partial_line = b""

    def last(self, count: int) -> list[LogEntry]:
        """Returns the last `count` matching records, reading older files only as far as needed."""
        records = self._new_records()
        rotated = self._path.parent.glob(f"{self._path.name}.[0-9]")
        for path in sorted(rotated):
            if len(records) < count:
                records = self._parse(path.read_bytes()) + records
        return records[-count:] if count else []

    def follow(self) -> Iterator[LogEntry]:
        """Yields records as they are written, going on from where `last` stopped."""
        while True:
            yield from self._new_records()
            time.sleep(_POLL_SECONDS)

    def _new_records(self) -> list[LogEntry]:
        """Reads what was written since the last call. After a rotation, the next call opens the new file."""
        data = self._partial_line
        with suppress(FileNotFoundError):
            self._file = self._file or self._path.open("rb")
            was_rotated = not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
            data += self._file.read()
            if was_rotated:
                self._file.close()
                self._file = None
        whole_lines, _, self._partial_line = data.rpartition(b"\n")
        return self._parse(whole_lines)

    def _parse(self, data: bytes) -> list[LogEntry]:
        # The split gives the text before the first entry, and then four parts for each entry.
        parts = _ENTRY_START.split(data.decode(errors="replace"))[1:]
        records = []
        for start in range(0, len(parts), 4):
            timestamp, level, logger, message = parts[start : start + 4]
            records.append(LogEntry(timestamp, level, logger, message.rstrip("\n")))
        return [record for record in records if self._filter.matches(record)]
