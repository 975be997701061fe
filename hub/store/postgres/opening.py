"""Opens a PostgreSQL database, and brings it up to date."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg
from tortoise import connections
from tortoise.backends.base.executor import EXECUTOR_CACHE
from tortoise.context import TortoiseContext
from tortoise.exceptions import OperationalError
from tortoise.transactions import in_transaction
from tortoise.utils import get_schema_sql

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.tasks import Tasks
from hub.settings.home import Home
from hub.store.identity import DatabaseIdentity
from hub.store.location import PostgresUrl
from hub.store.outage import Outage, watching
from hub.store.postgres import client
from hub.store.postgres.connecting import explained, unusable
from hub.store.postgres.connection import PostgresConnection
from hub.store.postgres.copying import copy_out
from hub.store.postgres.schema import OWN_TABLES, applied_migrations, conform, tables
from hub.store.snapshots import kept_before_migration
from hub.store.versions import Age, age_of, record_of_migrations, run_migrations, too_new, too_old, tortoise_config

_PULSE = 2
"""Seconds between the looks of an idle hub at its connection."""


@asynccontextmanager
async def open_postgres(url: PostgresUrl, home: Home, migrate: bool = True) -> AsyncIterator[None]:
    """Without `migrate` it is only read, and takes no lock."""
    async with open_line(url, writer=migrate) as line, AsyncExitStack() as stack:
        with explained(url):
            age = await _age(line, home, must_belong=migrate)
            if age is Age.EMPTY and not migrate:
                raise InputError(f"No hub has run on {url} yet. Check store.url and NIGHTDESK_HOME.")
            if age is Age.BEHIND and not migrate:
                raise too_old(url)
            if age is Age.BEHIND:
                with kept_before_migration(home, url) as copy:
                    await copy_out(line.connection, copy.database)
            await stack.enter_async_context(models_on(line))
            if age is not Age.CURRENT:
                await build(line, age)
        if migrate:
            clock = Clock()
            pulse = Tasks()
            stack.push_async_callback(pulse.close)
            line.outage = stack.enter_context(watching(Outage(clock)))
            pulse.start(_keep_looking(clock))
        yield


async def examine_postgres(url: PostgresUrl, home: Home) -> Age:
    """Raises NightdeskError for whatever would keep a hub from starting on it, but the lock."""
    async with open_line(url, writer=False) as line:
        with explained(url):
            return await _age(line, home, must_belong=True)


@asynccontextmanager
async def open_line(url: PostgresUrl, writer: bool) -> AsyncIterator[PostgresConnection]:
    line = PostgresConnection(url)
    with explained(url):
        await line.open(writer)
    try:
        if (encoding := line.connection.get_settings().server_encoding) != "UTF8":
            raise InputError(f"{url} stores its text as {encoding}. Make one with `createdb -E UTF8 -T template0`.")
        yield line
    finally:
        await line.close()


@asynccontextmanager
async def models_on(line: PostgresConnection) -> AsyncIterator[None]:
    # Tortoise keeps statements for the whole process, whatever their dialect.
    EXECUTOR_CACHE.clear()
    try:
        async with TortoiseContext() as context:
            await context.init(config=tortoise_config(client.__name__, line=lambda: line))
            yield
    finally:
        EXECUTOR_CACHE.clear()


async def build(line: PostgresConnection, age: Age) -> None:
    """Makes the tables or migrates them, wholly or not at all."""
    from tortoise.migrations.recorder import MigrationRecorder
    from tortoise.migrations.schema_editor.base_postgres import BasePostgresSchemaEditor

    try:
        async with in_transaction() as database:
            if age is Age.EMPTY:
                await MigrationRecorder(database).ensure_schema(BasePostgresSchemaEditor(database))
                await database.execute_script(f"{OWN_TABLES}; {record_of_migrations()}")
                await database.execute_script(get_schema_sql(database, safe=False))
            else:
                await run_migrations(database)
            await conform(database)
    except OperationalError as error:
        raise unusable(line.url, error.__cause__ or error) from None
    await line.connection.reload_schema_state()


async def require_no_tables(url: PostgresUrl, connection: asyncpg.Connection) -> None:
    if found := sorted(await tables(connection)):
        raise InputError(
            f"{url} is not empty (it holds {', '.join(found[:3])}), and is left as it is. Name a new database."
        )


async def _age(line: PostgresConnection, home: Home, must_belong: bool) -> Age:
    belonging = DatabaseIdentity.of(home, line.url)
    age = age_of(await applied_migrations(line.connection))
    if age is Age.NEWER:
        raise too_new(line.url)
    if age is Age.EMPTY:
        if home.database.exists() and not belonging.has_left_file:
            raise InputError(
                f"{line.url} holds no hub, and this one's state is in {home.database}. "
                "Bring it over with `nightdesk store move`. To start afresh, move that file and audit.head away."
            )
        await require_no_tables(line.url, line.connection)
        if must_belong:
            belonging.check_empty()
    elif must_belong:
        belonging.check(await line.connection.fetchval(belonging.query))
    return age


async def _keep_looking(clock: Clock) -> None:
    """So an idle hub knows of an outage, and has its lock again soon after."""
    while True:
        await clock.sleep(_PULSE)
        await connections.get("default").execute_query("SELECT 1")
