"""The folder in which a backup is put together. It holds a copy of the database, so it must never be left behind."""

import hashlib
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hub.settings.home import Home

_PREFIX = ".nightdesk-backup-"


@contextmanager
def backup_draft(home: Home, folder: Path) -> Iterator[Path]:
    """Holds the home's backup lock, and gives an empty draft in the folder that the archive goes to."""
    # Several homes may write their backups to one folder at once.
    owner = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{home.root}")).hexdigest()[:12]
    draft = folder / f"{_PREFIX}{owner}"
    with FileLock(home.backup_lock):
        _remove_recorded_draft(home)
        for leftover in (draft, *_drafts_of_first_release(folder), *_drafts_of_first_release(home.root)):
            shutil.rmtree(leftover, ignore_errors=True)
        home.backup_draft_record.write_bytes(os.fsencode(draft))
        try:
            draft.mkdir(mode=0o700)
            yield draft
        finally:
            _remove_recorded_draft(home)


def clear_killed_backup(home: Home) -> None:
    """Removes the draft of a backup that was killed. It does nothing while a backup runs."""
    if home.backup_draft_record.exists():
        with suppress(Timeout), FileLock(home.backup_lock, blocking=False):
            _remove_recorded_draft(home)


def _remove_recorded_draft(home: Home) -> None:
    with suppress(FileNotFoundError):
        draft = Path(os.fsdecode(home.backup_draft_record.read_bytes()))
        if draft.name.startswith(_PREFIX):
            shutil.rmtree(draft, ignore_errors=True)
        home.backup_draft_record.unlink()


def _drafts_of_first_release(folder: Path) -> Iterator[Path]:
    """Finds the drafts of version 0.1.0. Their names are random, so they are recognised by what they hold."""
    for draft in folder.glob(".backup-????????"):
        with suppress(OSError):
            entries = {path.name for path in draft.iterdir() if not path.name.startswith("tmp")}
            copied = [path.name for path in draft.glob("home/*")]
            is_database_alone = all(name.startswith(("nightdesk.db", "audit.head")) for name in copied)
            if copied and is_database_alone and entries <= {"home", "work", "archive", "manifest.json"}:
                yield draft
