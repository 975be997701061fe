"""Opens the database, and brings it up to date."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import cast

from tortoise import connections
from tortoise.context import TortoiseContext
from tortoise.exceptions import OperationalError
from tortoise.utils import get_schema_sql

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.settings.home import Home
from hub.settings.schema import StoreSettings
from hub.store import sqlite
from hub.store.identity import DatabaseIdentity
from hub.store.location import locate_database
from hub.store.outage import Outage, watching
from hub.store.snapshots import copy_file, kept_before_migration, unopened
from hub.store.versions import Age, age_of, record_of_migrations, run_migrations, too_new, too_old, tortoise_config

FOR_MAKEMIGRATIONS = tortoise_config(sqlite.__name__, file_path=":memory:")


def open_store(home: Home, settings: StoreSettings, migrate: bool = True) -> AbstractAsyncContextManager[None]:
    """The connection is in a context variable: tasks that use it must be started inside this block.

    Without `migrate` it is for reading, which a running hub does not mind.
    """
    database = locate_database(home, settings)
    belonging = DatabaseIdentity.of(home, database) if migrate else None
    if belonging:
        belonging.record_if_new()
    if isinstance(database, Path):
        return open_database(database, migrate, home, belonging)
    from hub.store.postgres.opening import open_postgres

    return open_postgres(database, home, migrate)


@asynccontextmanager
async def open_database(
    path: Path, migrate: bool = True, home: Home | None = None, belonging: DatabaseIdentity | None = None
) -> AsyncIterator[None]:
    """A SQLite file. `home` takes the backup before a migration, where it is not the database's own folder."""
    if belonging and not await asyncio.to_thread(path.exists):
        belonging.check_empty()
    async with TortoiseContext() as context:
        # Not every build of SQLite overwrites deleted text by default, and retention must leave none in the file.
        config = tortoise_config(sqlite.__name__, file_path=str(path), synchronous="FULL", secure_delete="ON")
        await context.init(config=config)
        client = cast(sqlite.RetryingSqliteClient, connections.get("default"))
        with watching(Outage(Clock())) as outage:
            client.outage = outage
            try:
                await _bring_up_to_date(path, migrate, home or Home(path.parent), belonging)
            except (sqlite3.DatabaseError, OperationalError) as error:
                raise unopened(path, error) from error
            client.is_up_to_date = True
            yield


async def _bring_up_to_date(path: Path, migrate: bool, home: Home, belonging: DatabaseIdentity | None) -> None:
    age = await _age()
    if age is Age.NEWER:
        raise too_new(path)
    if belonging and age is Age.EMPTY:
        belonging.check_empty()
    elif belonging:
        found = await connections.get("default").execute_query_dict(belonging.query)
        belonging.check(found[0]["digest"] if found else None)
    if age is Age.CURRENT:
        return
    if not migrate:
        raise too_old(path)
    if age is Age.EMPTY:
        await _create()
        return
    with kept_before_migration(home, path) as copy:
        await asyncio.to_thread(copy_file, path, copy.database)
    await _migrate(path)


async def _age() -> Age:
    database = connections.get("default")
    if not await database.execute_query_dict("SELECT 1 FROM sqlite_master WHERE name = 'tortoise_migrations'"):
        return Age.EMPTY
    return age_of({row["name"] for row in await database.execute_query_dict("SELECT name FROM tortoise_migrations")})


async def _create() -> None:
    """From the models, which gives what the migrations would in a hundredth of the time. A test holds them alike."""
    from tortoise.migrations.recorder import MigrationRecorder
    from tortoise.migrations.schema_editor.sqlite import SqliteSchemaEditor

    database = connections.get("default")
    await MigrationRecorder(database).ensure_schema(SqliteSchemaEditor(database))
    await database.execute_script(
        f"BEGIN IMMEDIATE;\n{get_schema_sql(database, safe=False)}\n{record_of_migrations()}; COMMIT"
    )


async def _migrate(path: Path) -> None:
    database = connections.get("default")
    # SQLite alters a table by making it anew, and with foreign keys on that deletes the rows of its children.
    await database.execute_query("PRAGMA foreign_keys=OFF")
    await run_migrations(database)
    await database.execute_query("PRAGMA foreign_keys=ON")
    if await database.execute_query_dict("PRAGMA foreign_key_check"):
        raise NightdeskError(f"{path} has rows that refer to missing ones after its migration. Restore a backup.")
