"""Opens the database, and brings it up to date."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

from tortoise import connections
from tortoise.context import TortoiseContext
from tortoise.exceptions import OperationalError
from tortoise.utils import get_schema_sql

from hub.core.errors import InputError, NightdeskError
from hub.settings.home import Home
from hub.settings.schema import StoreSettings
from hub.store import migrations
from hub.store.snapshots import Age, age_of, keep_before_migration, known_migrations, too_new, unopened

log = logging.getLogger(__name__)


def tortoise_config(path: Path | str, **pragmas: str) -> dict[str, Any]:
    connection = {"engine": "tortoise.backends.sqlite", "credentials": {"file_path": str(path), **pragmas}}
    return {
        "connections": {"default": connection},
        "apps": {"hub": {"models": ["hub.store.models"], "migrations": migrations.__name__}},
        "use_tz": True,
        "timezone": "UTC",
    }


FOR_MAKEMIGRATIONS = tortoise_config(":memory:")


def database_path(home: Home, settings: StoreSettings) -> Path:
    if settings.url is None:
        return home.database
    scheme, _, path = settings.url.get_secret_value().partition("://")
    if scheme != "sqlite" or not path:
        raise InputError(
            f"{home.config}: store.url: This version keeps its state in SQLite only. "
            'Remove the key, or write "sqlite:///path/to/file.db".'
        )
    return home.root / Path(path).expanduser()


def open_store(home: Home, settings: StoreSettings, migrate: bool = True) -> AbstractAsyncContextManager[None]:
    return open_database(database_path(home, settings), migrate, home)


@asynccontextmanager
async def open_database(path: Path, migrate: bool = True, home: Home | None = None) -> AsyncIterator[None]:
    """The connection is in a context variable: tasks that use it must be started inside this block.

    `home` takes the backup before a migration, where it is not the database's own folder.
    """
    async with TortoiseContext() as context:
        try:
            await context.init(config=tortoise_config(path, synchronous="FULL"))
            if (age := await _age()) is Age.NEWER:
                raise too_new(path)
            if age is not Age.CURRENT:
                if not migrate:
                    raise NightdeskError(
                        f"{path} is from an earlier version. Run `nightdesk up` to bring it up to date."
                    )
                if age is Age.BEHIND:
                    kept = await asyncio.to_thread(keep_before_migration, home or Home(path.parent), path)
                    log.info("The database is being brought up to date. It is kept as it was in %s.", kept)
                await (_migrate(path) if age is Age.BEHIND else _create())
        except (sqlite3.DatabaseError, OperationalError) as error:
            raise unopened(path, error) from error
        yield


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
    recorder = MigrationRecorder(database)
    await recorder.ensure_schema(SqliteSchemaEditor(database))
    # Left open, so that the tables and the record of them commit together.
    await database.execute_script(f"BEGIN;\n{get_schema_sql(database, safe=False)}")
    for name in sorted(known_migrations()):
        await database.execute_query(
            "INSERT INTO tortoise_migrations (app, name, applied_at) VALUES ('hub', ?, CURRENT_TIMESTAMP)", [name]
        )
    await database.execute_query("COMMIT")


async def _migrate(path: Path) -> None:
    from tortoise.migrations.executor import MigrationExecutor

    database = connections.get("default")
    # SQLite alters a table by making it anew, and with foreign keys on that deletes the rows of its children.
    await database.execute_query("PRAGMA foreign_keys=OFF")
    apps = {"hub": {**tortoise_config(path)["apps"]["hub"], "default_connection": "default"}}
    await MigrationExecutor(database, apps).migrate()
    await database.execute_query("PRAGMA foreign_keys=ON")
    if await database.execute_query_dict("PRAGMA foreign_key_check"):
        raise NightdeskError(f"{path} has rows that refer to missing ones after its migration. Restore a backup.")
