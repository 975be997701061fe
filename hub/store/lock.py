"""Makes sure that only one hub runs on a home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from hub.core.errors import NightdeskError
from hub.settings.home import Home


class HomeTaken(NightdeskError):
    """Another process holds the home's lock."""

    def __init__(self, home: Home) -> None:
        super().__init__(
            f"Another hub is already running on {home.root}. Stop it first, or set NIGHTDESK_HOME to another folder."
        )


def require_finished_restore(home: Home) -> None:
    """Raises if a restore into the home was cut short, or is still running."""
    if os.path.lexists(home.restore_record):
        raise NightdeskError(
            f"A restore into {home.root} did not finish, so it holds only part of a hub. "
            "Run `nightdesk restore FILE` again. To start afresh instead, move that folder aside."
        )


@contextmanager
def lock_complete_home(home: Home) -> Iterator[None]:
    """Locks the home, and raises if a restore into it did not finish."""
    with lock_home(home):
        require_finished_restore(home)
        yield


@contextmanager
def lock_home(home: Home) -> Iterator[None]:
    """Locks the home. The system releases the lock however the process ends."""
    lock = FileLock(home.lock, blocking=False)
    try:
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise HomeTaken(home) from None
    except OSError as error:
        raise NightdeskError(
            f"{home.root} cannot be written ({error.strerror}). Set NIGHTDESK_HOME to a folder of your own."
        ) from None
    try:
        yield
    finally:
        lock.release()
