"""Text files that a person may edit at any moment. All of this blocks, so it runs in a thread."""

import logging
import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from hub.core.errors import InputError
from hub.settings.textfiles import decode_text

log = logging.getLogger(__name__)

LARGEST_FILE = 4 * 1024 * 1024
_LIMIT = f"the limit of {LARGEST_FILE // 2**20} MiB ({LARGEST_FILE:,} bytes)"
_KEEP_BYTES = "surrogateescape"
"""A line in another encoding is written back as it was."""

T = TypeVar("T")
Stamp = tuple[int, int, int]


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat() if path.exists() else path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError:
        return []


def read(path: Path) -> str:
    """Empty where there is no such file. One that is there and cannot be read raises `InputError`."""
    if not os.path.lexists(path):
        return ""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path}: It cannot be read, as it is not a file. Move it away.")
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"{path}: It cannot be read ({error.strerror}). Check its path and permissions.") from None
    if len(data) > LARGEST_FILE:
        raise InputError(f"{path}: It is larger than {_LIMIT}. Shorten it.")
    return decode_text(data, str(path), LARGEST_FILE, errors=_KEEP_BYTES)


def require_room(path: Path, size: int) -> None:
    """A file that grew past the limit could no longer be read at all."""
    if size > LARGEST_FILE:
        raise InputError(f"{path}: That would take it past {_LIMIT}, so it was not changed. Shorten the file.")


def write(path: Path, text: str) -> None:
    """Whole or not at all. A link is followed, so that a file which is kept elsewhere stays there."""
    data = text.encode("utf-8", _KEEP_BYTES)
    require_room(path, len(data))
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def edit(path: Path, change: Callable[[str], str]) -> bool:
    """Changes the file as it is now, and says whether it differs. One that is left empty is removed."""
    while True:
        stamp = stamp_of(path)
        before = read(path)
        if (after := change(before)) == before:
            return False
        if stamp == stamp_of(path):
            write(path, after) if after.strip() else path.unlink(missing_ok=True)
            return True


class ParsedFiles(Generic[T]):
    """Files as values. One is read again only when it has changed."""

    def __init__(self, parse: Callable[[Path, str], T]) -> None:
        self._parse = parse
        self._known: dict[Path, tuple[Stamp, T | None, str]] = {}

    def get(self, path: Path, problems: dict[Path, str]) -> T | None:
        """None for a file that is missing or cannot be used. Why it cannot is added to `problems`."""
        if not (stamp := stamp_of(path)):
            self._known.pop(path, None)
            return None
        if not (known := self._known.get(path)) or known[0] != stamp:
            known = self._known[path] = stamp, *self._load(path)
        _, value, problem = known
        if problem:
            problems[path] = problem
        return value

    def _load(self, path: Path) -> tuple[T | None, str]:
        try:
            return self._parse(path, read(path)), ""
        except InputError as error:
            problem = str(error).removeprefix(f"{path}: ")
            log.warning("Memory leaves out %s. %s", path, problem)
            return None, problem
