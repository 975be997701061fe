"""Copies of the SQLite file, which a hub may be writing to. All of this blocks."""

import pkgutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import Path

from hub.core.errors import NightdeskError
from hub.settings.home import Home
from hub.store import migrations


class Age(Enum):
    EMPTY = auto()
    BEHIND = auto()
    CURRENT = auto()
    NEWER = auto()


def known_migrations() -> set[str]:
    return {module.name for module in pkgutil.iter_modules(migrations.__path__)}


def age_of(applied: set[str]) -> Age:
    known = known_migrations()
    if applied - known:
        return Age.NEWER
    return Age.CURRENT if applied == known else Age.BEHIND if applied else Age.EMPTY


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
    return NightdeskError(
        f"{path} cannot be opened: {error}. Check the disk and the file's permissions, or restore a backup."
    )


def too_new(path: Path) -> NightdeskError:
    return NightdeskError(f"{path} was written by a newer version of Nightdesk, and is left as it is. Upgrade.")


def copy_state(home: Home, database: Path, into: Home) -> None:
    """The database at one instant, and the audit head. That is read first, as it may lag but never lead."""
    with suppress(FileNotFoundError):
        into.audit_head.write_bytes(home.audit_head.read_bytes())
    into.database.touch(0o600)
    with reading(database) as source, reading(into.database) as target:
        source.backup(target)


def keep_before_migration(home: Home, database: Path) -> Path:
    try:
        home.backups.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=home.backups) as draft:
            whole = Path(draft, time.strftime("before-migration-%Y%m%d-%H%M%S"))
            whole.mkdir(mode=0o700)
            copy_state(home, database, Home(whole))
            return whole.rename(home.backups / f"{whole.name}-{Path(draft).name[1:5]}")
    except (OSError, sqlite3.Error) as error:
        raise NightdeskError(
            f"{database} needs a migration, and is left as it is because no backup could be made in {home.backups} "
            f"({error}). Make room there."
        ) from None
