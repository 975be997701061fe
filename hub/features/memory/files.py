"""Reads and writes text files that a person may edit at any moment. All of this blocks, so it runs in a thread."""

import logging
import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from hub.core.errors import InputError
from hub.settings.textfiles import decode_text

log = logging.getLogger(__name__)

LARGEST_FILE = 4 * 1024 * 1024
_LIMIT = f"the limit of {LARGEST_FILE // 2**20} MiB ({LARGEST_FILE:,} bytes)"
_KEEP_BYTES = "surrogateescape"
"""With this error handler, a line in another encoding is written back as it was."""

T = TypeVar("T")
Stamp = tuple[int, int, int]


def stamp_of(path: Path) -> Stamp | None:
    """Returns a value that changes whenever the file does, or None if there is no file."""
    try:
        status = path.stat() if path.exists() else path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def names_in(folder: Path) -> list[str]:
    """Lists a directory, without hidden entries. A missing directory is empty."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError:
        return []


def read(path: Path) -> str:
    """Returns the text, which is empty if there is no such file. Raises `InputError` if it cannot be read."""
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
    """Refuses a size above the limit, because such a file could no longer be read at all."""
    if size > LARGEST_FILE:
        raise InputError(f"{path}: That would take it past {_LIMIT}, so it was not changed. Shorten the file.")


def write(path: Path, text: str) -> None:
    """Replaces the file atomically. A link is followed, so that a file which is kept elsewhere stays there."""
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
    """Applies `change` to the file's text, and says whether that changed it.

    It starts again if someone else writes the file meanwhile. A file that is left empty is removed.
    """
    while True:
        stamp = stamp_of(path)
        before = read(path)
        after = change(before)
        if after == before:
            return False
        if stamp == stamp_of(path):
            break
    if after.strip():
        write(path, after)
    else:
        path.unlink(missing_ok=True)
    return True


class ParsedFiles(Generic[T]):
    """A cache of parsed files. A file is read again only when it has changed."""

    def __init__(self, parse: Callable[[Path, str], T]) -> None:
        self._parse = parse
        self._known: dict[Path, tuple[Stamp, T | None, str]] = {}

    def get(self, path: Path, problems: dict[Path, str]) -> T | None:
        """Returns None for a file that is missing or unusable. The reason why it is unusable is added to `problems`."""
        if not (stamp := stamp_of(path)):
            self._known.pop(path, None)
            return None
        known = self._known.get(path)
        if not known or known[0] != stamp:
            known = (stamp, *self._load(path))
            self._known[path] = known
        _, value, problem = known
        if problem:
            problems[path] = problem
        return value

    def get_all(self, paths: Iterable[Path], problems: dict[Path, str]) -> list[T]:
        """Returns the values of those files that can be used."""
        values = [self.get(path, problems) for path in paths]
        return [value for value in values if value is not None]

    def _load(self, path: Path) -> tuple[T | None, str]:
        try:
            return self._parse(path, read(path)), ""
        except InputError as error:
            problem = str(error).removeprefix(f"{path}: ")
            log.warning("Memory leaves out %s. %s", path, problem)
            return None, problem
