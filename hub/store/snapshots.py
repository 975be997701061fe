"""Checks and copies the SQLite file, which a hub may be writing to. Every call blocks."""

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
from hub.store.versions import SchemaAge, age_of, too_new_error

log = logging.getLogger(__name__)


def reading(path: Path) -> closing[sqlite3.Connection]:
    """Connects to a file that must exist. `mode=ro` is not used, because it would leave the journal's files behind."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=30))


def check_sqlite_file(path: Path) -> SchemaAge:
    """Reads every page of the file. Raises NightdeskError if it is damaged or from a newer version."""
    try:
        with reading(path) as database:
            found = database.execute("PRAGMA quick_check(1)").fetchone()[0]
            if found != "ok":
                raise sqlite3.DatabaseError(" ".join(found.split()))
            has_history = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'tortoise_migrations'").fetchone()
            applied = database.execute("SELECT name FROM tortoise_migrations").fetchall() if has_history else []
    except sqlite3.Error as error:
        raise cannot_open_error(path, error) from None
    age = age_of({name for (name,) in applied})
    if age is SchemaAge.NEWER:
        raise too_new_error(path)
    return age


def cannot_open_error(path: Path, error: Exception) -> NightdeskError:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return NightdeskError(f"{path} is locked by another program. Close that program, or let it finish.")
    return NightdeskError(
        f"{path} cannot be opened: {error}. Check the disk and the file's permissions, or restore a backup."
    )


def copy_audit_head(home: Home, into: Home) -> None:
    """Copies the audit head. Call it before copying the database, as the head must never be ahead of that."""
    with suppress(FileNotFoundError):
        into.audit_head.write_bytes(home.audit_head.read_bytes())


def copy_file(database: Path, file: Path) -> None:
    """Copies the database as it is at one instant."""
    file.touch(0o600)
    with reading(database) as source, reading(file) as target:
        source.backup(target)


@contextmanager
def backup_before_migration(home: Home, database: object) -> Iterator[Home]:
    """Yields a folder to copy the database into, and keeps it as a backup if the block succeeds."""
    try:
        home.backups.mkdir(mode=0o700, exist_ok=True)
        for leftover in list(home.backups.glob(".????????/before-migration-*")):
            shutil.rmtree(leftover.parent)
        with tempfile.TemporaryDirectory(prefix=".", dir=home.backups) as draft:
            backup = Path(draft, time.strftime("before-migration-%Y%m%d-%H%M%S"))
            backup.mkdir(mode=0o700)
            copy_audit_head(home, Home(backup))
            yield Home(backup)
            kept = backup.rename(home.backups / f"{backup.name}-{Path(draft).name[1:5]}")
    except (OSError, sqlite3.Error) as error:
        raise NightdeskError(
            f"{database} needs a migration, and is left as it is because no backup could be made in {home.backups} "
            f"({error}). Make room there."
        ) from None
    log.info("The database is being brought up to date. It is kept as it was in %s.", kept)
