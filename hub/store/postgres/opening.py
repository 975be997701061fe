"""Opens a PostgreSQL database, and brings it up to date."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg
from tortoise import connections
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
from hub.store.outage import Outage, track_outage
from hub.store.postgres import client
from hub.store.postgres.connecting import explain_failures, unusable_error
from hub.store.postgres.connection import PostgresConnection
from hub.store.postgres.copying import copy_out
from hub.store.postgres.schema import OWN_TABLES, applied_migrations, match_sqlite, tables
from hub.store.snapshots import backup_before_migration
from hub.store.versions import (
    SchemaAge,
    age_of,
    record_of_migrations,
    run_migrations,
    too_new_error,
    too_old_error,
    tortoise_config,
)

_PING_EVERY = 2
"""Seconds between an idle hub's checks of its connection."""


@asynccontextmanager
async def open_postgres(url: PostgresUrl, home: Home, migrate: bool = True) -> AsyncIterator[None]:
    """Opens the database for the length of a `with` block. Without `migrate` it is only read, and takes no lock."""
    async with open_connection(url, writer=migrate) as postgres, AsyncExitStack() as stack:
        with explain_failures(url):
            age = await _age(postgres, home, check_identity=migrate)
            if age is SchemaAge.EMPTY and not migrate:
                raise InputError(f"No hub has run on {url} yet. Check store.url and NIGHTDESK_HOME.")
            if age is SchemaAge.BEHIND and not migrate:
                raise too_old_error(url)
            if age is SchemaAge.BEHIND:
                with backup_before_migration(home, url) as copy:
                    await copy_out(postgres.connection, copy.database)
            await stack.enter_async_context(bind_models(postgres))
            if age is not SchemaAge.CURRENT:
                await build_schema(postgres, age)
        if migrate:
            clock = Clock()
            pinging = Tasks()
            stack.push_async_callback(pinging.close)
            postgres.outage = stack.enter_context(track_outage(Outage(clock)))
            pinging.start(_keep_pinging(clock))
        yield


async def examine_postgres(url: PostgresUrl, home: Home) -> SchemaAge:
    """Raises NightdeskError for whatever would keep a hub from starting on the database, except its lock."""
    async with open_connection(url, writer=False) as postgres:
        with explain_failures(url):
            return await _age(postgres, home, check_identity=True)


@asynccontextmanager
async def open_connection(url: PostgresUrl, writer: bool) -> AsyncIterator[PostgresConnection]:
    postgres = PostgresConnection(url)
    with explain_failures(url):
        await postgres.open(writer)
    try:
        if (encoding := postgres.connection.get_settings().server_encoding) != "UTF8":
            raise InputError(f"{url} stores its text as {encoding}. Make one with `createdb -E UTF8 -T template0`.")
        yield postgres
    finally:
        await postgres.close()


@asynccontextmanager
async def bind_models(postgres: PostgresConnection) -> AsyncIterator[None]:
    """Binds the models to that connection for the length of a `with` block."""
    client.clear_statement_cache()
    try:
        async with TortoiseContext() as context:
            await context.init(config=tortoise_config(client.__name__, get_connection=lambda: postgres))
            yield
    finally:
        client.clear_statement_cache()


async def build_schema(postgres: PostgresConnection, age: SchemaAge) -> None:
    """Creates the tables or migrates them, wholly or not at all."""
    from tortoise.migrations.recorder import MigrationRecorder
    from tortoise.migrations.schema_editor.base_postgres import BasePostgresSchemaEditor

    try:
        async with in_transaction() as database:
            if age is SchemaAge.EMPTY:
                await MigrationRecorder(database).ensure_schema(BasePostgresSchemaEditor(database))
                await database.execute_script(f"{OWN_TABLES}; {record_of_migrations()}")
                await database.execute_script(get_schema_sql(database, safe=False))
            else:
                await run_migrations(database)
            await match_sqlite(database)
    except OperationalError as error:
        raise unusable_error(postgres.url, error.__cause__ or error) from None
    await postgres.connection.reload_schema_state()


async def require_no_tables(url: PostgresUrl, connection: asyncpg.Connection) -> None:
    if found := sorted(await tables(connection)):
        raise InputError(
            f"{url} is not empty (it holds {', '.join(found[:3])}), and is left as it is. Name a new database."
        )


async def _age(postgres: PostgresConnection, home: Home, check_identity: bool) -> SchemaAge:
    identity = DatabaseIdentity.of(home, postgres.url)
    age = age_of(await applied_migrations(postgres.connection))
    if age is SchemaAge.NEWER:
        raise too_new_error(postgres.url)
    if age is SchemaAge.EMPTY:
        if home.database.exists() and not identity.has_left_file:
            raise InputError(
                f"{postgres.url} holds no hub, and this one's state is in {home.database}. "
                "Bring it over with `nightdesk store move`. To start afresh, move that file and audit.head away."
            )
        await require_no_tables(postgres.url, postgres.connection)
        if check_identity:
            identity.check_empty()
    elif check_identity:
        identity.check(await postgres.connection.fetchval(identity.query))
    return age


async def _keep_pinging(clock: Clock) -> None:
    """Pings the server, so that an idle hub notices an outage and takes its lock again soon afterwards."""
    while True:
        await clock.sleep(_PING_EVERY)
        await connections.get("default").execute_query("SELECT 1")
