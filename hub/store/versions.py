"""Which migrations a database has had, and how Tortoise is told of them."""

import pkgutil
from enum import Enum, auto
from pathlib import Path
from typing import Any

from tortoise.backends.base.client import BaseDBAsyncClient

from hub.core.errors import NightdeskError
from hub.store import migrations

MIGRATIONS = "tortoise_migrations"
"""The table in which Tortoise lists the migrations that were applied."""


class SchemaAge(Enum):
    """Says how a database's schema compares with the one that this version of the hub expects."""

    EMPTY = auto()
    BEHIND = auto()
    CURRENT = auto()
    NEWER = auto()


def known_migrations() -> set[str]:
    return {module.name for module in pkgutil.iter_modules(migrations.__path__)}


def age_of(applied: set[str]) -> SchemaAge:
    known = known_migrations()
    if applied - known:
        return SchemaAge.NEWER
    if applied == known:
        return SchemaAge.CURRENT
    return SchemaAge.BEHIND if applied else SchemaAge.EMPTY


def too_new_error(database: object) -> NightdeskError:
    return NightdeskError(f"{database} was written by a newer version of Nightdesk, and is left as it is. Upgrade.")


def too_old_error(database: object) -> NightdeskError:
    return NightdeskError(f"{database} is from an earlier version. Run `nightdesk up` to bring it up to date.")


def tortoise_config(engine: str, **credentials: object) -> dict[str, Any]:
    return {
        "connections": {"default": {"engine": engine, "credentials": credentials}},
        "apps": _apps(),
        "use_tz": True,
        "timezone": "UTC",
    }


async def run_migrations(database: BaseDBAsyncClient, last: str | None = None) -> None:
    from tortoise.migrations.executor import MigrationExecutor, MigrationTarget

    await MigrationExecutor(database, _apps()).migrate([MigrationTarget("hub", last)] if last else None)


def record_of_migrations() -> str:
    """Returns SQL that lists every migration as applied, for tables that are made straight from the models."""
    rows = ", ".join(f"('hub', '{name}', CURRENT_TIMESTAMP)" for name in sorted(known_migrations()))
    return f"INSERT INTO {MIGRATIONS} (app, name, applied_at) VALUES {rows}"


def _model_modules() -> list[str]:
    """Lists the engine's models, and each `models.py` under `hub/features`. They share one migration history."""
    hub = Path(__file__).parents[1]
    files = sorted(hub.glob("features/**/models.py"))
    return ["hub.store.models", *(".".join(file.relative_to(hub.parent).with_suffix("").parts) for file in files)]


def _apps() -> dict[str, Any]:
    return {"hub": {"models": _model_modules(), "migrations": migrations.__name__, "default_connection": "default"}}
