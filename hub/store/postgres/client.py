"""A Tortoise client on the hub's one connection. As on SQLite, a transaction has the database to itself.

All that the PostgreSQL store uses of Tortoise's private names is here, because Tortoise has no public way to do these
things: to open transactions for a client of one's own (`_in_transaction`), to connect without binding the models
(`_init`), and to empty its cache of statements.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import asyncpg
from pypika_tortoise.dialects.postgresql import PostgreSQLQuery
from tortoise import connections
from tortoise.backends.base.client import BaseDBAsyncClient, Capabilities
from tortoise.backends.base.executor import EXECUTOR_CACHE
from tortoise.backends.base_postgres.executor import BasePostgresExecutor
from tortoise.backends.base_postgres.schema_generator import BasePostgresSchemaGenerator
from tortoise.context import TortoiseContext
from tortoise.exceptions import IntegrityError, OperationalError

from hub.store.postgres.connection import PostgresConnection, Statement

T = TypeVar("T")


class PostgresClient(BaseDBAsyncClient):
    """Sends Tortoise's queries over a `PostgresConnection`, one at a time."""

    query_class = PostgreSQLQuery
    executor_class = BasePostgresExecutor
    schema_generator = BasePostgresSchemaGenerator
    capabilities = Capabilities(
        "postgres",
        support_for_update=False,
        support_update_limit_order_by=False,
        can_rollback_ddl=True,
        support_returning=True,
    )

    def __init__(
        self,
        get_connection: Callable[[], PostgresConnection],
        connection_name: str,
        outer: "PostgresClient | None" = None,
    ) -> None:
        """`outer` makes it a transaction of that client.

        The connection is given by a function, because Tortoise makes a deep copy of its settings.
        """
        super().__init__(connection_name)
        self._postgres = get_connection()
        self._outer = outer
        self._lock = asyncio.Lock()
        self._has_ended = False

    async def close(self) -> None:
        """Waits for a statement whose caller was cancelled. The connection is closed by whoever opened it."""
        async with self._lock:
            pass

    async def execute_insert(self, query: str, values: list[Any]) -> Any:
        return await self._write(lambda connection: connection.fetchrow(query, *values))

    async def execute_many(self, query: str, values: list[list[Any]]) -> None:
        await self._write(lambda connection: connection.executemany(query, values))

    async def execute_script(self, query: str) -> None:
        await self._write(lambda connection: connection.execute(query))

    async def execute_query(self, query: str, values: list[Any] | None = None) -> tuple[int, Sequence[Any]]:
        if query.lstrip().startswith("SELECT"):
            rows = await self._run_locked(
                lambda: self._postgres.read(lambda connection: connection.fetch(query, *values or ()))
            )
            return len(rows), rows
        status: str = await self._write(lambda connection: connection.execute(query, *values or ()))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0, []

    @asynccontextmanager
    async def _in_transaction(self) -> AsyncIterator["PostgresClient"]:  # type: ignore[override]
        outer = self._current()
        await outer._lock.acquire()
        inner = PostgresClient(lambda: self._postgres, self.connection_name, outer)
        earlier_writes = self._postgres.written
        token = connections.set(self.connection_name, inner)
        has_succeeded = False

        async def end() -> None:
            async with inner._lock:
                inner._has_ended = True
                if has_succeeded:
                    await outer._commit_if_outermost()
                else:
                    self._postgres.undo(earlier_writes)

        try:
            yield inner
            has_succeeded = True
        finally:
            connections.reset(token)
            await outer._finish_and_unlock(end())

    def _current(self) -> "PostgresClient":
        """Returns the innermost client whose transaction is still open. A task may outlive the one it began in."""
        return self._outer._current() if self._outer and self._has_ended else self

    async def _commit_if_outermost(self) -> None:
        """Commits, unless this client is itself a transaction."""
        if not self._outer:
            try:
                await self._postgres.commit()
            finally:
                self._postgres.undo()

    async def _write(self, statement: Statement[T]) -> T:
        client = self._current()

        async def write() -> T:
            result = await self._postgres.write(statement)
            await client._commit_if_outermost()
            return result

        return await client._run_locked(write)

    async def _run_locked(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        client = self._current()
        await client._lock.acquire()
        return await client._finish_and_unlock(work())

    async def _finish_and_unlock(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs the work to its end even if the caller is cancelled, and then releases the lock that the caller took."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._lock.release())
        try:
            return await asyncio.shield(task)
        except asyncpg.IntegrityConstraintViolationError as error:
            raise IntegrityError(error.message) from None
        except asyncpg.PostgresError as error:
            if isinstance(error.__cause__, UnicodeError | OverflowError):
                raise error.__cause__ from None
            raise OperationalError(error) from error


async def connect_without_models(context: TortoiseContext, config: dict[str, Any]) -> None:
    """Sets up the context's connections, and leaves the models bound to their own database."""
    await context.connections._init(config["connections"], create_db=False)


def clear_statement_cache() -> None:
    """Empties the cache in which Tortoise keeps statements for the whole process, whatever their dialect."""
    EXECUTOR_CACHE.clear()


client_class = PostgresClient
"""The name that Tortoise looks for."""
