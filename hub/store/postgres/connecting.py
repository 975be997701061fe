"""A connection that is set up for the hub, and the lock that makes it the only writer."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import asyncpg

from hub.core.errors import NightdeskError
from hub.store.location import PostgresUrl

DRIVER_ERRORS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)

_LOCK = int.from_bytes(b"nightdsk")
_LOCK_TIMEOUT = "3s"
"""How long to wait for the lock. The server takes a moment to notice that a hub was killed."""
_CLOSING_SECONDS = 2
_SETTINGS = """
    SET jit = off; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    -- Frees the lock of a hub whose machine has vanished, in half a minute.
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 30000;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_ESCAPE = "\uffff"
"""PostgreSQL's text cannot hold a NUL, which is stored as this non-character and a 0."""
_ADVICE_BY_CAUSE = {
    asyncpg.InvalidCatalogNameError: "Make it with `createdb`, or fix the URL.",
    asyncpg.InvalidAuthorizationSpecificationError: "Check the user, the password and `sslmode` in the URL.",
    asyncpg.InsufficientPrivilegeError: "Make that user the database's owner.",
    asyncpg.DuplicateTableError: "Give the hub a database of its own.",
    asyncpg.InvalidSchemaNameError: "Make the schema that `search_path` names.",
    asyncpg.UndefinedObjectError: "If that is an option in the URL, the hub's driver does not know it: remove it.",
    asyncpg.ReadOnlySQLTransactionError: "Name the primary server, or let it take writes again.",
}


class DatabaseTaken(NightdeskError):
    """Another hub holds the database's lock."""

    def __init__(self, url: PostgresUrl) -> None:
        super().__init__(f"Another hub is already running on {url}. Stop it first, or give this one its own database.")


async def connect(url: PostgresUrl, name: str = "nightdesk", writable: bool = False) -> asyncpg.Connection:
    """Connects to the first host that works. The driver's own search would spend all its time on a silent one."""
    for dsn in url.dsns[:-1]:
        with suppress(*DRIVER_ERRORS):
            return await _connect(dsn, url.connect_seconds, name, writable)
    return await _connect(url.dsns[-1], url.connect_seconds, name, writable)


async def _connect(dsn: str, seconds: float, name: str, writable: bool) -> asyncpg.Connection:
    async with asyncio.timeout(seconds):
        connection = await asyncpg.connect(
            dsn, timeout=seconds, statement_cache_size=500, server_settings={"application_name": name}
        )
        with _ended_on_failure(connection):
            if writable and await connection.fetchval("SHOW transaction_read_only") == "on":
                raise asyncpg.ReadOnlySQLTransactionError("it is read-only")
            await connection.execute(_SETTINGS)
            await connection.set_type_codec("text", schema="pg_catalog", encoder=_escaped, decoder=_unescaped)
    return connection


async def connect_as_writer(url: PostgresUrl, name: str) -> asyncpg.Connection:
    """Connects and takes the lock, which lasts as long as the connection.

    An earlier connection of the same name may be hanging, so it is ended first.
    """
    connection = await connect(url, name, writable=True)
    with _ended_on_failure(connection):
        try:
            async with asyncio.timeout(url.connect_seconds + 10):
                earlier = "FROM pg_stat_activity WHERE application_name = $1 AND pid != pg_backend_pid()"
                if await connection.fetch(f"SELECT pg_terminate_backend(pid) {earlier}", name):
                    raise ConnectionError("the hub's earlier connection is still ending")
                await connection.execute(
                    f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'; SELECT pg_advisory_lock({_LOCK})"
                )
        except asyncpg.LockNotAvailableError:
            raise DatabaseTaken(url) from None
    return connection


async def disconnect(connection: asyncpg.Connection) -> None:
    with suppress(*DRIVER_ERRORS):
        await connection.close(timeout=_CLOSING_SECONDS)


@asynccontextmanager
async def reading(url: PostgresUrl) -> AsyncIterator[asyncpg.Connection]:
    """Yields a connection that sees the database as it is at one instant, while a hub may be writing."""
    with explain_failures(url):
        connection = await connect(url)
        try:
            async with connection.transaction(isolation="repeatable_read", readonly=True):
                yield connection
        finally:
            await disconnect(connection)


@contextmanager
def explain_failures(url: PostgresUrl) -> Iterator[None]:
    """Turns the driver's errors in the block into one that says what to do."""
    try:
        yield
    except DRIVER_ERRORS as error:
        raise unusable_error(url, error) from None


def unusable_error(url: PostgresUrl, error: BaseException) -> NightdeskError:
    matching = (advice for kind, advice in _ADVICE_BY_CAUSE.items() if isinstance(error, kind))
    advice = next(matching, "Check that PostgreSQL runs there, and the URL.")
    return NightdeskError(f"{url} cannot be used: {reason(error)}. {advice}")


def reason(error: BaseException) -> str:
    return (str(error) or "it does not answer").splitlines()[0].rstrip(".")


@contextmanager
def _ended_on_failure(connection: asyncpg.Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.terminate()
        raise


def _escaped(text: str) -> str:
    return text.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0")


def _unescaped(text: str) -> str:
    if _ESCAPE not in text:
        return text
    return re.sub(f"{_ESCAPE}([0{_ESCAPE}])", lambda found: "\0" if found[1] == "0" else _ESCAPE, text)
