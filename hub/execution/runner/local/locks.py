"""Removes the lock files that git leaves when it is killed."""

import asyncio
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from hub.execution.runner.local.files import remove_inside

_LOCK_ERROR = re.compile(r"Unable to create '(.+\.lock)': File exists")
_WRITTEN_BY_THE_HUB = re.compile(r"(logs/)?refs/(nightdesk[^/]*|heads/nightdesk|remotes)/.+")
_LONGEST_HOLD = 3
"""Seconds after which a lock on a ref is stale. Git itself holds one for milliseconds."""


async def clear_stale_lock(common_dir: Path, stderr: bytes) -> bool:
    """Removes the lock that git's error names, if it is on a ref that the hub writes and nobody releases it.

    Returns whether to run the command again. The locks on the operator's own branches and index are never touched.
    """
    if not (found := _LOCK_ERROR.search(os.fsdecode(stderr))):
        return False
    return await asyncio.to_thread(_remove_when_stale, common_dir, Path(found[1]))


def clear_checkout_locks(root: Path, older_than: float = 0) -> None:
    """Removes the locks in a checkout's own `.git`. This call blocks."""
    for folder, folders, files in os.walk(root / ".git"):
        if "objects" in folders:
            folders.remove("objects")
        for lock in (Path(folder, file) for file in files if file.endswith(".lock")):
            with suppress(OSError):
                if not older_than or lock.lstat().st_mtime < time.time() - older_than:
                    remove_inside(root, str(lock.relative_to(root)))


def _remove_when_stale(common_dir: Path, lock: Path) -> bool:
    common_dir = common_dir.resolve()
    lock = lock.resolve()
    if not (lock.is_relative_to(common_dir) and _WRITTEN_BY_THE_HUB.fullmatch(str(lock.relative_to(common_dir)))):
        return False
    with suppress(FileNotFoundError):
        first = lock.stat()
        time.sleep(min(_LONGEST_HOLD, max(0, first.st_mtime + _LONGEST_HOLD - time.time())))
        if lock.stat().st_ctime_ns == first.st_ctime_ns:
            lock.unlink()
    return True
