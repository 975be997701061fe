"""Tortoise's SQLite client, on a connection that waits while the file is locked, or its disk is full or failing.

A transaction takes the write lock before it reads, so another program cannot change what it has read. On a disk error
SQLite undoes the transaction, and its statements are run again.

Tortoise has no hook for repeating a statement, so this file replaces its client's private `_connection`.
"""

import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

import aiosqlite
from tortoise.backends.sqlite.client import SqliteClient

from hub.store.outage import DatabaseUnavailable, Outage

_Statement = Callable[..., Awaitable[Any]]
_PRIMARY_CODE = 0xFF
QUIET_WAIT_MS = 5000
"""How long SQLite itself waits for a lock. Past that it is an outage, which is logged and shown by /healthz."""
_PROBLEMS = {
    sqlite3.SQLITE_BUSY: "The database {} is locked by another program. Close that program, or let it finish.",
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} is full or failing. Free some space, or check the disk.",
}


class RetryingSqliteClient(SqliteClient):
    """A Tortoise client whose statements wait out a locked file or a full disk."""

    outage: Outage | None = None
    """What statements wait in. While it is None, a failure is final."""
    is_up_to_date = False
    """Whether the migrations are done. Before that only a lock is waited for, and a full disk ends the start."""

    async def create_connection(self, with_db: bool) -> None:
        self.pragmas = {"busy_timeout": QUIET_WAIT_MS} | self.pragmas
        try:
            await self._connect_once(with_db)
        except DatabaseUnavailable as failure:
            assert self.outage
            await self.outage.retry(lambda: self._connect_once(with_db), after=failure)
        if isinstance(self._connection, aiosqlite.Connection):
            self._connection = _RetryingConnection(self._connection, self)  # type: ignore[assignment]
            if self.outage:
                self.outage.end()

    async def _connect_once(self, with_db: bool) -> None:
        if self._connection:
            return
        try:
            await super().create_connection(with_db)
        except sqlite3.OperationalError as error:
            await self.close()
            raise self.as_unavailable(error) from error

    def as_unavailable(self, error: sqlite3.OperationalError) -> DatabaseUnavailable:
        """Translates an error that waiting may end, if there is an `outage` to wait in. Any other is raised."""
        code = error.sqlite_errorcode & _PRIMARY_CODE
        if code in _PROBLEMS and self.outage and (self.is_up_to_date or code == sqlite3.SQLITE_BUSY):
            return DatabaseUnavailable(_PROBLEMS[code].format(self.filename))
        raise error


class _RetryingConnection:
    """Wraps the part of aiosqlite's connection that Tortoise uses. Tortoise makes one call at a time."""

    def __init__(self, connection: aiosqlite.Connection, client: RetryingSqliteClient) -> None:
        self._connection = connection
        self._client = client
        self._writes: list[tuple[_Statement, tuple[Any, ...]]] = []
        """The statements of the open transaction, starting with its BEGIN."""
        self._must_begin = False
        """BEGIN is delayed until the first statement, as Tortoise keeps its lock if cancelled while BEGIN waits."""
        self.total_changes = 0
        """SQLite's own count would credit a statement with the rows of a cancelled one that is still running."""
        self.close = connection.close

    async def execute(self, sql: str) -> None:
        if sql == "BEGIN":
            self._writes.append((self._connection.execute, ("BEGIN IMMEDIATE",)))
            self._must_begin = True
        else:
            await self._write(self._connection.execute, sql)

    async def executescript(self, sql: str) -> None:
        """Runs a script. It is repeated whole after a wait, so it should be one statement or one transaction."""
        await self.commit()
        await self._write(self._connection.executescript, sql)

    def execute_insert(self, sql: str, values: object) -> Awaitable[Any]:
        return self._write(self._connection.execute_insert, sql, values)

    def executemany(self, sql: str, values: object) -> Awaitable[Any]:
        return self._write(self._connection.executemany, sql, values)

    def execute_fetchall(self, sql: str, values: object) -> Awaitable[Any]:
        if sql.startswith(("UPDATE", "DELETE")):
            return self._change(sql, values)
        if sql.startswith("SELECT"):
            return self._run(self._connection.execute_fetchall, sql, values)
        return self._write(self._connection.execute_fetchall, sql, values)

    async def commit(self) -> None:
        if self._writes and not self._must_begin:
            await self._run(self._connection.commit)
        self._writes.clear()
        self._must_begin = False

    async def rollback(self) -> None:
        self._writes.clear()
        self._must_begin = False
        await self._connection.rollback()

    async def _change(self, sql: str, values: object) -> list[Any]:
        cursor = await self._write(self._connection.execute, sql, values)
        self.total_changes += cursor.rowcount
        return []

    async def _write(self, statement: _Statement, *arguments: object) -> Any:
        if self._client.outage:
            self._client.outage.raise_if_cancelled()
        result = await self._run(statement, *arguments)
        if self._writes:
            self._writes.append((statement, arguments))
        return result

    async def _run(self, statement: _Statement, *arguments: object) -> Any:
        try:
            if self._must_begin:
                await self._begin()
            return await statement(*arguments)
        except sqlite3.OperationalError as error:
            failure = self._client.as_unavailable(error)
        outage = self._client.outage
        assert outage
        try:
            result = await outage.retry(lambda: self._run_again(statement, *arguments), after=failure)
        except BaseException:
            outage.forget()
            # Otherwise the next write to meet a full disk would revive this transaction.
            await self.rollback()
            raise
        outage.end()
        return result

    async def _begin(self) -> None:
        if self._client.outage:
            self._client.outage.raise_if_cancelled()
        self._must_begin = False
        await self._connection.execute("BEGIN IMMEDIATE")

    async def _run_again(self, statement: _Statement, *arguments: object) -> Any:
        """Replays the open transaction from its BEGIN, and then runs the statement."""
        try:
            await self._connection.rollback()
            for write, write_arguments in self._writes:
                await write(*write_arguments)
            return await statement(*arguments)
        except sqlite3.OperationalError as error:
            raise self._client.as_unavailable(error) from error


client_class = RetryingSqliteClient
"""The name that Tortoise looks for."""
