"""Copies of the SQLite file, which a hub may be writing to. All of this blocks."""

import logging
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hub.core.errors import NightdeskError
from hub.settings.home import Home
from hub.store.versions import Age, age_of, too_new

log = logging.getLogger(__name__)


def reading(path: Path) -> closing[sqlite3.Connection]:
    """Not `mode=ro`, which would leave the journal's files behind. Unlike a plain path, this makes no new file."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=30))


def examine(path: Path) -> Age:
    """Reads every page. Raises NightdeskError if it is damaged or from a newer version."""
    try:
        with reading(path) as database:
            if (found := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(found.split()))
            has_history = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'tortoise_migrations'").fetchone()
            applied = database.execute("SELECT name FROM tortoise_migrations").fetchall() if has_history else []
    except sqlite3.Error as error:
        raise unopened(path, error) from None
    if (age := age_of({name for (name,) in applied})) is Age.NEWER:
        raise too_new(path)
    return age


def unopened(path: Path, error: Exception) -> NightdeskError:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return NightdeskError(f"{path} is locked by another program. Close that program, or let it finish.")
    return NightdeskError(
        f"{path} cannot be opened: {error}. Check the disk and the file's permissions, or restore a backup."
    )


def copy_audit_head(home: Home, into: Home) -> None:
    """Before the database is copied, as the head may lag but never lead."""
    with suppress(FileNotFoundError):
        into.audit_head.write_bytes(home.audit_head.read_bytes())


def copy_file(database: Path, file: Path) -> None:
    """The database at one instant."""
    file.touch(0o600)
    with reading(database) as source, reading(file) as target:
        source.backup(target)


@contextmanager
def kept_before_migration(home: Home, database: object) -> Iterator[Home]:
    """Gives the folder to copy the database into, and keeps it if that succeeds."""
    try:
        home.backups.mkdir(mode=0o700, exist_ok=True)
        for killed in list(home.backups.glob(".????????/before-migration-*")):
            shutil.rmtree(killed.parent)
        with tempfile.TemporaryDirectory(prefix=".", dir=home.backups) as draft:
            whole = Path(draft, time.strftime("before-migration-%Y%m%d-%H%M%S"))
            whole.mkdir(mode=0o700)
            copy_audit_head(home, Home(whole))
            yield Home(whole)
            kept = whole.rename(home.backups / f"{whole.name}-{Path(draft).name[1:5]}")
    except (OSError, sqlite3.Error) as error:
        raise NightdeskError(
            f"{database} needs a migration, and is left as it is because no backup could be made in {home.backups} "
            f"({error}). Make room there."
        ) from None
    log.info("The database is being brought up to date. It is kept as it was in %s.", kept)
