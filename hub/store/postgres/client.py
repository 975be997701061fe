"""Tortoise's client on the one line. As on SQLite, a transaction has the database to itself."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import asyncpg
from pypika_tortoise.dialects.postgresql import PostgreSQLQuery
from tortoise import connections
from tortoise.backends.base.client import BaseDBAsyncClient, Capabilities
from tortoise.backends.base_postgres.executor import BasePostgresExecutor
from tortoise.backends.base_postgres.schema_generator import BasePostgresSchemaGenerator
from tortoise.exceptions import IntegrityError, OperationalError

from hub.store.postgres.connection import PostgresConnection, Statement

T = TypeVar("T")


class PostgresClient(BaseDBAsyncClient):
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
        self, line: Callable[[], PostgresConnection], connection_name: str, outer: "PostgresClient | None" = None
    ) -> None:
        """`outer` makes it a transaction of that client. `line` is a function, since Tortoise copies its settings."""
        super().__init__(connection_name)
        self._line = line()
        self._outer = outer
        self._turn = asyncio.Lock()
        self._has_ended = False

    async def close(self) -> None:
        """Lets a statement end whose caller was cancelled. The line is closed by whoever opened it."""
        async with self._turn:
            pass

    async def execute_insert(self, query: str, values: list[Any]) -> Any:
        return await self._write(lambda connection: connection.fetchrow(query, *values))

    async def execute_many(self, query: str, values: list[list[Any]]) -> None:
        await self._write(lambda connection: connection.executemany(query, values))

    async def execute_script(self, query: str) -> None:
        await self._write(lambda connection: connection.execute(query))

    async def execute_query(self, query: str, values: list[Any] | None = None) -> tuple[int, Sequence[Any]]:
        if query.lstrip().startswith("SELECT"):
            rows = await self._in_turn(
                lambda: self._line.read(lambda connection: connection.fetch(query, *values or ()))
            )
            return len(rows), rows
        status: str = await self._write(lambda connection: connection.execute(query, *values or ()))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0, []

    @asynccontextmanager
    async def _in_transaction(self) -> AsyncIterator["PostgresClient"]:  # type: ignore[override]
        outer = self._current()
        await outer._turn.acquire()
        inner = PostgresClient(lambda: self._line, self.connection_name, outer)
        before = self._line.written
        token = connections.set(self.connection_name, inner)
        keeps = False

        async def end() -> None:
            async with inner._turn:
                inner._has_ended = True
                await outer._keep() if keeps else self._line.undo(before)

        try:
            yield inner
            keeps = True
        finally:
            connections.reset(token)
            await outer._to_the_end(end())

    def _current(self) -> "PostgresClient":
        """A task that was started in a transaction may outlive it."""
        return self._outer._current() if self._outer and self._has_ended else self

    async def _keep(self) -> None:
        if not self._outer:
            try:
                await self._line.commit()
            finally:
                self._line.undo()

    async def _write(self, statement: Statement[T]) -> T:
        client = self._current()

        async def write() -> T:
            result = await self._line.write(statement)
            await client._keep()
            return result

        return await client._in_turn(write)

    async def _in_turn(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        client = self._current()
        await client._turn.acquire()
        return await client._to_the_end(work())

    async def _to_the_end(self, work: Coroutine[Any, Any, T]) -> T:
        """The caller has the turn, which passes on when the work has ended, though the caller be cancelled."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._turn.release())
        try:
            return await asyncio.shield(task)
        except asyncpg.IntegrityConstraintViolationError as error:
            raise IntegrityError(error.message) from None
        except asyncpg.PostgresError as error:
            if isinstance(error.__cause__, UnicodeError | OverflowError):
                raise error.__cause__ from None
            raise OperationalError(error) from error


client_class = PostgresClient
"""The name that Tortoise looks for."""
