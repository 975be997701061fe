"""Opens the database, and brings it up to date."""

import pkgutil
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from tortoise import connections
from tortoise.context import TortoiseContext
from tortoise.exceptions import OperationalError

from hub.core.errors import InputError, NightdeskError
from hub.settings.home import Home
from hub.settings.schema import StoreSettings
from hub.store import migrations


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


@asynccontextmanager
async def open_database(path: Path, migrate: bool = True) -> AsyncIterator[None]:
    """The connection is in a context variable: tasks that use it must be started inside this block."""
    async with TortoiseContext() as context:
        try:
            await context.init(config=tortoise_config(path, synchronous="FULL"))
            if await _is_behind(path):
                if not migrate:
                    raise NightdeskError(
                        f"{path} is from an earlier version. Run `nightdesk up` to bring it up to date."
                    )
                await _migrate(path)
        except (sqlite3.DatabaseError, OperationalError) as error:
            raise NightdeskError(
                f"{path} cannot be opened: {error}. Check the disk and the file's permissions, or restore a backup."
            ) from error
        yield


async def _is_behind(path: Path) -> bool:
    known = {module.name for module in pkgutil.iter_modules(migrations.__path__)}
    database = connections.get("default")
    if not await database.execute_query_dict("SELECT 1 FROM sqlite_master WHERE name = 'tortoise_migrations'"):
        return True
    applied = {row["name"] for row in await database.execute_query_dict("SELECT name FROM tortoise_migrations")}
    if applied - known:
        raise NightdeskError(f"{path} was written by a newer version of Nightdesk, and is left as it is. Upgrade.")
    return applied != known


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
