"""Retention's work on the disk. Each function blocks, and says how many it removed."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from hub.settings.home import Home


def remove_blobs(home: Home, named: Collection[str], before: datetime) -> int:
    """Left for another day while a backup runs, whose copy of the database may still name them."""
    with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
        return _remove(blob for blob in home.blobs.glob("*/*") if blob.name not in named and _is_older(blob, before))
    return 0


def remove_older(folder: Path, pattern: str, before: datetime) -> int:
    return _remove(path for path in folder.glob(pattern) if _is_older(path, before))


def keep_newest(folder: Path, count: int) -> int:
    return _remove(sorted(folder.glob("[!.]*"), key=lambda path: path.lstat().st_mtime)[:-count])


def _is_older(path: Path, moment: datetime) -> bool:
    with suppress(FileNotFoundError):
        return path.lstat().st_mtime < moment.timestamp()
    return False


def _remove(paths: Iterable[Path]) -> int:
    removed = 0
    for path in paths:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        removed += 1
    return removed
