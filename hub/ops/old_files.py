"""Removes old files for retention. Each function blocks, and those that remove return how many they removed."""

import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hub.settings.home import Home
from hub.store.saved_files import SavedFiles


def remove_blobs(home: Home, in_use: Collection[str], seconds: float) -> int:
    """Does nothing while a backup runs, because the backup's copy of the database may still name the blobs."""
    with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
        unused = (blob for blob in home.blobs.glob("*/*") if blob.name not in in_use)
        return _remove(blob for blob in unused if _is_older(blob, seconds))
    return 0


def remove_saved_files(home: Home, in_use: Collection[str]) -> int:
    with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
        return SavedFiles(home.saved_files).remove_all_but(in_use)
    return 0


def remove_older(folder: Path, pattern: str, seconds: float) -> int:
    return _remove(path for path in folder.glob(pattern) if _is_older(path, seconds))


def remove_old_backups(folder: Path, keep: int) -> int:
    """Looks only at the names that the hub gives, because the folder may link to a disk that holds other things."""
    backups = [*folder.glob("nightdesk-[0-9]*-[0-9]*.tar.gz"), *folder.glob("before-migration-*")]
    return _remove(sorted(backups, key=lambda path: path.lstat().st_mtime)[:-keep])


def rotate(log: Path, max_bytes: int) -> None:
    """Copies and empties the log instead of renaming it, because another program holds it open for appending."""
    with suppress(FileNotFoundError):
        if log.stat().st_size > max_bytes:
            shutil.copy(log, log.with_name(f"{log.name}.1"))
            os.truncate(log, 0)


def _is_older(path: Path, seconds: float) -> bool:
    """Uses the system's time and not the injected clock, because the system stamps the files."""
    with suppress(FileNotFoundError):
        return path.lstat().st_mtime < time.time() - seconds
    return False


def _remove(paths: Iterable[Path]) -> int:
    removed = 0
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
        removed += 1
    return removed
