"""Copies rows from a SQLite file into PostgreSQL, and back. The full-text index is left out, as it is rebuilt."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import asyncpg
from tortoise import connections
from tortoise.context import TortoiseContext

from hub.core.errors import NightdeskError
from hub.store.postgres.client import connect_without_models
from hub.store.postgres.schema import COLUMNS, LAST_IDS, applied_migrations, tables
from hub.store.snapshots import reading
from hub.store.versions import MIGRATIONS, run_migrations, tortoise_config

_PAGE = 1000
_SQLITE_LAST_IDS = "sqlite_sequence"
_FROM_SQLITE: dict[str, Callable[[Any], Any]] = {
    "boolean": bool,
    "timestamp with time zone": datetime.fromisoformat,
    "text": str,
}


async def copy_in(file: Path, connection: asyncpg.Connection, progress: Callable[[str], None]) -> dict[str, int]:
    """Copies a file into empty tables of the same version, and returns their row counts.

    It blocks, so a running hub must not call it.
    """
    column_types: dict[str, dict[str, str]] = defaultdict(dict)
    for table, column, kind, *_ in await connection.fetch(COLUMNS):
        column_types[table][column] = kind
    with reading(file) as source:
        source.execute("BEGIN")
        names = _parents_first(source, set(column_types))
        await connection.execute(f"DELETE FROM {LAST_IDS}")
        for origin, table in [*zip(names, names, strict=True), (_SQLITE_LAST_IDS, LAST_IDS)]:
            progress(f"Copying {table}")
            converters = [_FROM_SQLITE.get(kind) for kind in column_types[table].values()]
            rows = source.execute(f'SELECT {_column_list(column_types[table])} FROM "{origin}"')
            placeholders = ", ".join(f"${number + 1}" for number in range(len(converters)))
            while page := rows.fetchmany(_PAGE):
                await connection.executemany(
                    f'INSERT INTO "{table}" VALUES ({placeholders})', [_converted(row, converters) for row in page]
                )
        return await _checked_counts(source, connection, names)


async def copy_out(connection: asyncpg.Connection, file: Path) -> None:
    """Copies the database into a new file of the same version. Nothing may change meanwhile. It blocks."""
    await asyncio.to_thread(file.touch, 0o600)
    config = tortoise_config("tortoise.backends.sqlite", file_path=str(file), foreign_keys="OFF")
    async with TortoiseContext() as context:
        await connect_without_models(context, config)
        await run_migrations(connections.get("default"), max(await applied_migrations(connection)))
    with reading(file) as target:
        names = _parents_first(target, await tables(connection))
        for origin, table in [*zip(names, names, strict=True), (LAST_IDS, _SQLITE_LAST_IDS)]:
            columns = [name for (name,) in target.execute("SELECT name FROM pragma_table_info(?)", [table])]
            insert = f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(columns))})'
            target.execute(f'DELETE FROM "{table}"')
            async with connection.transaction():
                rows = await connection.cursor(f'SELECT {_column_list(columns)} FROM "{origin}"')
                while page := await rows.fetch(_PAGE):
                    target.executemany(insert, [[*map(_for_sqlite, row)] for row in page])
        await _checked_counts(target, connection, names)
        target.commit()


def _parents_first(file: sqlite3.Connection, known: set[str]) -> list[str]:
    """Lists the models' tables, each after those that it refers to. The full-text index is not among them."""
    ordinary = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE TABLE \"%'"
    names = sorted({name for (name,) in file.execute(ordinary)} - {MIGRATIONS})
    if unknown := set(names) - known:
        raise NightdeskError(f"The table {min(unknown)} is in only one of the databases, so nothing is copied.")
    parents = 'SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "table" != ?1'
    order = TopologicalSorter({name: [parent for (parent,) in file.execute(parents, [name])] for name in names})
    return list(order.static_order())


async def _checked_counts(file: sqlite3.Connection, connection: asyncpg.Connection, names: list[str]) -> dict[str, int]:
    counts = {}
    for name in sorted(names):
        count = f'SELECT count(*) FROM "{name}"'
        counts[name] = file.execute(count).fetchone()[0]
        postgres_count = await connection.fetchval(count)
        if counts[name] != postgres_count:
            raise NightdeskError(
                f"The copy is given up: {name} has {counts[name]:,} rows in SQLite "
                f"and {postgres_count:,} in PostgreSQL."
            )
    return counts


def _column_list(columns: Any) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _converted(row: tuple[Any, ...], converters: list[Callable[[Any], Any] | None]) -> list[Any]:
    pairs = zip(row, converters, strict=True)
    return [convert(value) if convert and value is not None else value for value, convert in pairs]


def _for_sqlite(value: object) -> object:
    return value.astimezone(UTC).isoformat(" ") if isinstance(value, datetime) else value
