"""Moves a whole database from a SQLite file to PostgreSQL, and back."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from tortoise.transactions import in_transaction

from hub.core.errors import InputError
from hub.settings.home import Home
from hub.store.database import open_database
from hub.store.location import PostgresUrl
from hub.store.postgres.connecting import explain_failures, reading
from hub.store.postgres.copying import copy_in, copy_out
from hub.store.postgres.opening import bind_models, build_schema, open_connection, require_no_tables
from hub.store.postgres.schema import applied_migrations, last_mark, row_counts
from hub.store.versions import SchemaAge, age_of, too_new_error


async def load(
    home: Home, file: Path, url: PostgresUrl, progress: Callable[[str], None], attempt: str | None = None
) -> dict[str, int]:
    """Loads a file into an empty database, wholly or not at all, and returns each table's number of rows.

    `attempt` names this load. If it was killed after its commit, and nothing was written since, a repeat succeeds.
    """
    async with open_connection(url, writer=True) as postgres:
        with explain_failures(url):
            if attempt:
                postgres.label = hashlib.sha256(attempt.encode()).hexdigest()
                if await last_mark(postgres.connection) == postgres.label:
                    return await row_counts(postgres.connection)
            await require_no_tables(url, postgres.connection)
            async with open_database(file, home=home):
                progress("Making the tables")
            async with bind_models(postgres), in_transaction() as database:
                await build_schema(postgres, SchemaAge.EMPTY)
                counts = await copy_in(file, postgres.connection, progress)
                await database.execute_script("SET LOCAL client_min_messages = error; ANALYZE")
    return counts


async def dump(url: PostgresUrl, file: Path) -> None:
    """Writes the database, as it is at one instant, into a new file. A hub may be running."""
    async with reading(url) as connection:
        age = age_of(await applied_migrations(connection))
        if age is SchemaAge.NEWER:
            raise too_new_error(url)
        if age is SchemaAge.EMPTY:
            raise InputError(f"There is nothing to back up: no hub has run on {url}. Check store.url.")
        await copy_out(connection, file)
