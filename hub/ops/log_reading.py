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
_START = re.compile(rf"^(\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d,\d+) ({'|'.join(_LEVELS)}) (\S+): ", re.MULTILINE)
_LOOK_EVERY = 0.2


@dataclass(frozen=True, slots=True)
class LogEntry:
    time: str
    level: str
    logger: str
    message: str
    """With its traceback, if it has one."""

    def __str__(self) -> str:
        return f"{self.time} {self.level} {self.logger}: {self.message}"


@dataclass(frozen=True, slots=True)
class Filter:
    levels: tuple[str, ...]
    text: str
    earliest: str

    @classmethod
    def of(cls, level: str, text: str, seconds: float | None) -> "Filter":
        if level.upper() not in _LEVELS:
            raise InputError(f"There is no level {level!r}. Choose from: {', '.join(_LEVELS).lower()}.")
        earliest = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() - seconds)) if seconds else ""
        return cls(_LEVELS[_LEVELS.index(level.upper()) :], text.casefold(), earliest)

    def admits(self, record: LogEntry) -> bool:
        return record.level in self.levels and record.time >= self.earliest and self.text in str(record).casefold()


class Log:
    def __init__(self, path: Path, wanted: Filter) -> None:
        self._path = path
        self._wanted = wanted
        self._file: BinaryIO | None = None
        self._unfinished = b""

    def last(self, count: int) -> list[LogEntry]:
        records = self._new_records()
        rotated = self._path.parent.glob(f"{self._path.name}.[0-9]")
        for path in sorted(rotated):
            if len(records) < count:
                records[:0] = self._parse(path.read_bytes())
        return records[-count:] if count else []

    def follow(self) -> Iterator[LogEntry]:
        """Goes on from where `last` stopped."""
        while True:
            yield from self._new_records()
            time.sleep(_LOOK_EVERY)

    def _new_records(self) -> list[LogEntry]:
        data = self._unfinished
        with suppress(FileNotFoundError):
            self._file = self._file or self._path.open("rb")
            was_rotated = not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
            data += self._file.read()
            if was_rotated:
                self._file.close()
                self._file = None
        whole, _, self._unfinished = data.rpartition(b"\n")
        return self._parse(whole)

    def _parse(self, data: bytes) -> list[LogEntry]:
        parts = _START.split(data.decode(errors="replace"))[1:]
        rows = zip(parts[::4], parts[1::4], parts[2::4], (text.rstrip("\n") for text in parts[3::4]), strict=True)
        return [record for row in rows if self._wanted.admits(record := LogEntry(*row))]
