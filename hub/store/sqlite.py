"""Tortoise's SQLite client, on a connection that waits while the disk is full or failing.

SQLite then undoes the open transaction. Nobody else writes, so its statements can be run again to the same effect.
"""

import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

import aiosqlite
from tortoise.backends.sqlite.client import SqliteClient

from hub.store.outage import Outage

_Statement = Callable[..., Awaitable[Any]]
_PRIMARY_CODE = 0xFF
_PROBLEMS = {
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} is full or failing. Free some space, or check the disk.",
}


class Client(SqliteClient):
    outage: Outage | None = None
    """Until there is one to wait in, a failure is final."""

    async def create_connection(self, with_db: bool) -> None:
        await super().create_connection(with_db)
        if isinstance(self._connection, aiosqlite.Connection):
            self._connection = _Patient(self._connection, self)  # type: ignore[assignment]


class _Patient:
    """As much of aiosqlite's connection as Tortoise uses, which it does under a lock."""

    def __init__(self, connection: aiosqlite.Connection, client: Client) -> None:
        self._connection, self._client = connection, client
        self._writes: list[tuple[_Statement, tuple[Any, ...]]] = []
        """The open transaction, from its BEGIN."""
        self.total_changes = 0
        """SQLite's own count would credit a statement with the rows of a cancelled one that is still running."""
        self.close, self.executescript = connection.close, connection.executescript

    async def execute(self, sql: str) -> None:
        if sql == "BEGIN":
            self._writes.append((self._connection.execute, (sql,)))
            await self._connection.execute(sql)
        else:
            await self._write(self._connection.execute, sql)

    def execute_insert(self, sql: str, values: object) -> Awaitable[Any]:
        return self._write(self._connection.execute_insert, sql, values)

    def executemany(self, sql: str, values: object) -> Awaitable[Any]:
        return self._write(self._connection.executemany, sql, values)

    def execute_fetchall(self, sql: str, values: object) -> Awaitable[Any]:
        if sql.startswith(("UPDATE", "DELETE")):
            return self._change(sql, values)
        return (self._run if sql.startswith("SELECT") else self._write)(self._connection.execute_fetchall, sql, values)

    async def commit(self) -> None:
        if self._writes:
            await self._run(self._connection.commit)
            self._writes.clear()

    async def rollback(self) -> None:
        self._writes.clear()
        await self._connection.rollback()

    async def _change(self, sql: str, values: object) -> list[Any]:
        cursor = await self._write(self._connection.execute, sql, values)
        self.total_changes += cursor.rowcount
        return []

    async def _write(self, statement: _Statement, *arguments: object) -> Any:
        if self._client.outage:
            self._client.outage.admit()
        result = await self._run(statement, *arguments)
        if self._writes:
            self._writes.append((statement, arguments))
        return result

    async def _run(self, statement: _Statement, *arguments: object) -> Any:
        try:
            return await statement(*arguments)
        except sqlite3.OperationalError as error:
            outage, problem = self._trouble(error)
        try:
            while True:
                await outage.endure(problem)
                try:
                    await self._begin_again()
                    result = await statement(*arguments)
                except sqlite3.OperationalError as error:
                    outage, problem = self._trouble(error)
                else:
                    outage.end()
                    return result
        except BaseException:
            outage.forget()
            # Or the next write to meet a full disk would revive this transaction.
            await self.rollback()
            raise

    def _trouble(self, error: sqlite3.OperationalError) -> tuple[Outage, str]:
        """Raises the error, unless waiting may cure it."""
        problem = _PROBLEMS.get(error.sqlite_errorcode & _PRIMARY_CODE)
        if not (problem and self._client.outage):
            raise error
        return self._client.outage, problem.format(self._client.filename)

    async def _begin_again(self) -> None:
        await self._connection.rollback()
        for statement, arguments in self._writes:
            await statement(*arguments)


client_class = Client
"""The name that Tortoise looks for."""
