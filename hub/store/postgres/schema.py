"""Makes the models' tables behave on PostgreSQL as they do on SQLite."""

import re
from collections import defaultdict

import asyncpg
from tortoise.backends.base.client import BaseDBAsyncClient

from hub.store.registry import all_models, table_name
from hub.store.versions import MIGRATIONS

MARKS = "nightdesk_mark"
LAST_IDS = "nightdesk_ids"

# Unlike a sequence, this counter is undone with its transaction, so writes that are sent again get the same ids.
OWN_TABLES = f"""
    CREATE TABLE {MARKS} (mark text NOT NULL);
    INSERT INTO {MARKS} VALUES ('');
    CREATE TABLE {LAST_IDS} (name text PRIMARY KEY, seq bigint NOT NULL);
    CREATE FUNCTION nightdesk_next_id(of_table text) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE id bigint;
    BEGIN
        INSERT INTO {LAST_IDS} VALUES (of_table, 1)
        ON CONFLICT (name) DO UPDATE SET seq = {LAST_IDS}.seq + 1 RETURNING seq INTO id;
        RETURN id;
    END $$
"""
COLUMNS = """
    SELECT table_name::text, column_name::text, data_type::text, collation_name::text, column_default::text
    FROM information_schema.columns WHERE table_schema = current_schema() ORDER BY table_name, ordinal_position
"""
_TEXT = 'text COLLATE "C"'
_TYPES_AS_IN_SQLITE = {
    "text": _TEXT,
    "character varying": _TEXT,
    "jsonb": _TEXT,
    "integer": "bigint",
    "smallint": "bigint",
}
"""The types to use instead, so that text sorts by its bytes, JSON keeps the order of its keys and any character, and
every integer has 64 bits.
"""


async def match_sqlite(database: BaseDBAsyncClient) -> None:
    """Gives columns SQLite's types and id counters. Call it after Tortoise has created or changed tables."""
    changes = defaultdict(list)
    sequences = []
    modelled = {table_name(model) for model in all_models()}
    for table, column, kind, collation, default in (await database.execute_query(COLUMNS))[1]:
        if table not in modelled:
            continue
        if kind in _TYPES_AS_IN_SQLITE and collation != "C":
            changes[table].append(f'ALTER "{column}" TYPE {_TYPES_AS_IN_SQLITE[kind]}')
        if sequence := re.match(r"nextval\('(.*)'", default or ""):
            changes[table].append(f"""ALTER "{column}" SET DEFAULT nightdesk_next_id('{table}')""")
            # A migration may have added rows.
            sequences.append(
                f"""INSERT INTO {LAST_IDS} SELECT '{table}', coalesce(max("{column}"), 0) FROM "{table}" """
                f"ON CONFLICT (name) DO UPDATE SET seq = excluded.seq; DROP SEQUENCE {sequence[1]}"
            )
    altered = [f'ALTER TABLE "{table}" {", ".join(each)}' for table, each in changes.items()]
    await database.execute_script(";".join(["SELECT 1", *altered, *sequences]))


async def tables(connection: asyncpg.Connection) -> set[str]:
    rows = await connection.fetch("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return {name for (name,) in rows}


async def row_counts(connection: asyncpg.Connection) -> dict[str, int]:
    """Returns the number of rows in each model's table. It is for a database that no hub has run on."""
    names = sorted(await tables(connection) - {MARKS, LAST_IDS, MIGRATIONS})
    return {name: await connection.fetchval(f'SELECT count(*) FROM "{name}"') for name in names}


async def applied_migrations(connection: asyncpg.Connection) -> set[str]:
    if not {MARKS, MIGRATIONS} <= await tables(connection):
        return set()
    return {name for (name,) in await connection.fetch(f"SELECT name FROM {MIGRATIONS}")}


async def last_mark(connection: asyncpg.Connection) -> str | None:
    return await connection.fetchval(f"SELECT mark FROM {MARKS}") if MARKS in await tables(connection) else None
