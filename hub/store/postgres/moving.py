"""A whole database from a SQLite file to PostgreSQL, and back."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from tortoise.transactions import in_transaction

from hub.core.errors import InputError
from hub.settings.home import Home
from hub.store.database import open_database
from hub.store.location import PostgresUrl
from hub.store.postgres.connecting import explained, reading
from hub.store.postgres.copying import copy_in, copy_out
from hub.store.postgres.opening import build, models_on, open_line, require_no_tables
from hub.store.postgres.schema import applied_migrations, last_mark, row_counts
from hub.store.versions import Age, age_of, too_new


async def load(
    home: Home, file: Path, url: PostgresUrl, progress: Callable[[str], None], attempt: str | None = None
) -> dict[str, int]:
    """Into an empty database, wholly or not at all. Gives each table's number of rows, which is the same in both.

    `attempt` names this load. If it was killed after its commit, and nothing was written since, a repeat succeeds.
    """
    async with open_line(url, writer=True) as line:
        with explained(url):
            if attempt:
                line.label = hashlib.sha256(attempt.encode()).hexdigest()
                if await last_mark(line.connection) == line.label:
                    return await row_counts(line.connection)
            await require_no_tables(url, line.connection)
            async with open_database(file, home=home):
                progress("Making the tables")
            async with models_on(line), in_transaction() as database:
                await build(line, Age.EMPTY)
                counts = await copy_in(file, line.connection, progress)
                await database.execute_script("SET LOCAL client_min_messages = error; ANALYZE")
    return counts


async def dump(url: PostgresUrl, file: Path) -> None:
    """The database at one instant, into a new file. A hub may be running."""
    async with reading(url) as connection:
        if (age := age_of(await applied_migrations(connection))) is Age.NEWER:
            raise too_new(url)
        if age is Age.EMPTY:
            raise InputError(f"There is nothing to back up: no hub has run on {url}. Check store.url.")
        await copy_out(connection, file)
