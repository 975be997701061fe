"""Text files that a person may edit at any moment. All of this blocks, so it runs in a thread."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from hub.core.errors import InputError
from hub.settings.textfiles import decode_text

log = logging.getLogger(__name__)

LARGEST_FILE = 4 * 1024 * 1024
_KEEP_BYTES = "surrogateescape"
"""A line in another encoding is written back as it was."""

T = TypeVar("T")
Stamp = tuple[int, int, int]


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError:
        return []


def read(path: Path) -> str:
    """Empty where there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    try:
        return decode_text(data, str(path), LARGEST_FILE)
    except InputError:
        if len(data) > LARGEST_FILE:
            raise
    return data.decode("utf-8-sig", _KEEP_BYTES).replace("\r\n", "\n")


def write(path: Path, text: str) -> None:
    """Whole or not at all. A link is followed, so that a file which is kept elsewhere stays there."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(text.encode("utf-8", _KEEP_BYTES))
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def edit(path: Path, change: Callable[[str], str]) -> bool:
    """Changes the file as it is now, and says whether it differs. One that is left empty is removed."""
    while True:
        stamp, before = stamp_of(path), read(path)
        if (after := change(before)) == before:
            return False
        if stamp == stamp_of(path):
            write(path, after) if after.strip() else path.unlink(missing_ok=True)
            return True


class Parsed(Generic[T]):
    """Files as values. One is read again only when it has changed."""

    def __init__(self, parse: Callable[[Path, str], T]) -> None:
        self._parse = parse
        self._known: dict[Path, tuple[Stamp, T | None]] = {}

    def get(self, path: Path) -> T | None:
        """None for a file that is missing or cannot be used, which is logged once."""
        if not (stamp := stamp_of(path)):
            self._known.pop(path, None)
            return None
        if not (known := self._known.get(path)) or known[0] != stamp:
            known = self._known[path] = stamp, self._load(path)
        return known[1]

    def _load(self, path: Path) -> T | None:
        try:
            return self._parse(path, read(path))
        except (OSError, InputError) as error:
            log.warning("Memory leaves out %s. %s", path, error)
            return None
