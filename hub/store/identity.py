"""Checks that a database holds its home's latest state, since a hub on an earlier copy would run finished work again.

The home records where its database last was. A database anywhere else must hold the row that the home's audit head
names. A hub adds an audit row when its database has changed places, so no copy that was left behind holds that row.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hub.core.errors import InputError
from hub.settings.home import Home
from hub.store.files import write_private
from hub.store.location import PostgresUrl
from hub.store.snapshots import reading

_RECORD = "database.location"


@dataclass(frozen=True, slots=True)
class DatabaseIdentity:
    """Holds what a home expects of one database.

    Create it before reading that database, because a running hub may be writing to both.
    """

    home: Home
    database: Path | PostgresUrl
    last_location: str | None
    """Where the database was at the last start. It is None in a home that only version 0.1.0 has run on."""
    audit_number: int
    """The number of the last audit row. It is 0 if the home has no audit head, and so expects nothing."""
    audit_digest: str

    @classmethod
    def of(cls, home: Home, database: Path | PostgresUrl) -> "DatabaseIdentity":
        last_location = None
        with suppress(OSError):
            last_location = (home.root / _RECORD).read_text("utf-8", "replace").strip()
        with suppress(OSError, ValueError):
            number, digest = home.audit_head.read_text().split()
            return cls(home, database, last_location, int(number), digest)
        return cls(home, database, last_location, 0, "")

    @property
    def query(self) -> str:
        """The SQL that selects the digest which `check` takes."""
        return f"SELECT digest FROM audit WHERE number = {self.audit_number}"

    @property
    def has_moved(self) -> bool:
        """Whether the database is somewhere else than at the last start, or may be."""
        return self.last_location != self.location

    @property
    def has_left_file(self) -> bool:
        """Whether the hub is known to have gone on from the home's own SQLite file to another database."""
        return self.last_location is not None and not self.last_location.startswith(self.home.database.name)

    @property
    def location(self) -> str:
        """The database's name, which has no password, and stays the same when the home's folder is moved."""
        if isinstance(self.database, Path) and self.database.is_relative_to(self.home.root):
            return str(self.database.relative_to(self.home.root))
        return str(self.database)

    def check(self, digest: str | None) -> None:
        """Raises if a database that holds a hub has changed places and lacks the latest audit row."""
        if self.audit_number and self.has_moved and digest != self.audit_digest:
            raise self._refusal(
                "lacks this hub's latest records: it is an earlier copy, on which finished jobs and messages "
                "would run again, or another hub's database",
                "go on from it all the same",
            )

    def check_empty(self) -> None:
        """Raises if the home has been used. Call it when the database turns out to be empty."""
        if self.audit_number:
            raise self._refusal("holds no hub, though one has run on this home", "start afresh")

    def check_file(self, file: Path) -> None:
        """Checks a SQLite file that is the database, or a copy of it. This blocks."""
        if file.exists():
            with reading(file) as rows:
                if rows.execute("SELECT 1 FROM sqlite_master WHERE name = 'audit'").fetchone():
                    found = rows.execute(self.query).fetchone()
                    self.check(found[0] if found else None)
                    return
        self.check_empty()

    def record(self) -> None:
        if self.has_moved:
            write_private(self.home.root / _RECORD, f"{self.location}\n")

    def record_if_new(self) -> None:
        if self.last_location is None and not self.audit_number:
            self.record()

    def record_copy(self, target: PostgresUrl) -> None:
        """Records both places of a database that was copied.

        Whichever of them a hub starts on next then counts as a change of place, which makes the other out of date.
        """
        write_private(self.home.root / _RECORD, f"{self.location}, from which it was copied to {target}\n")

    def _refusal(self, problem: str, otherwise: str) -> InputError:
        if not self.has_moved:
            advice = "Put the database back, or restore a backup into a new home."
        else:
            last = self.last_location or "another database, such as one that `nightdesk store move` filled"
            advice = (
                f"The hub last ran on {last}. Make store.url in {self.home.config} name that again. To change "
                "databases, follow docs/postgres.md."
            )
        return InputError(f"{self.database} {problem}. {advice} To {otherwise}, delete {self.home.audit_head}.")
