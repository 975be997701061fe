"""Retention's work on the disk. Each function blocks."""

import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hub.settings.home import Home
from hub.store.saved_files import SavedFiles


def remove_blobs(home: Home, named: Collection[str], seconds: float) -> int:
    """Left for another day while a backup runs, whose copy of the database may still name them."""
    with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
        return _remove(blob for blob in home.blobs.glob("*/*") if blob.name not in named and _is_older(blob, seconds))
    return 0


def remove_saved_files(home: Home, named: Collection[str]) -> int:
    with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
        return SavedFiles(home.saved_files).remove_all_but(named)
    return 0


def remove_older(folder: Path, pattern: str, seconds: float) -> int:
    return _remove(path for path in folder.glob(pattern) if _is_older(path, seconds))


def keep_newest(folder: Path, count: int) -> int:
    """Only among the names that the hub gives, as the folder may be a link to a disk that holds other things."""
    backups = [*folder.glob("nightdesk-[0-9]*-[0-9]*.tar.gz"), *folder.glob("before-migration-*")]
    return _remove(sorted(backups, key=lambda path: path.lstat().st_mtime)[:-count])


def rotate(log: Path, largest: int) -> None:
    """Another program holds it open for appending, so it is copied and emptied, and not renamed."""
    with suppress(FileNotFoundError):
        if log.stat().st_size > largest:
            shutil.copy(log, log.with_name(f"{log.name}.1"))
            os.truncate(log, 0)


def _is_older(path: Path, seconds: float) -> bool:
    """By the system's time, which is what stamps a file."""
    with suppress(FileNotFoundError):
        return path.lstat().st_mtime < time.time() - seconds
    return False


def _remove(paths: Iterable[Path]) -> int:
    removed = 0
    for path in paths:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        removed += 1
    return removed
