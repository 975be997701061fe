"""The hub's one connection to PostgreSQL, which waits and reconnects while the server is unavailable.

It holds the lock, so nobody else writes. The writes of a transaction that was cut off can therefore be sent again with
the same effect, and the code that made them sees only a slow statement. Each commit stores a new random mark. The mark
tells afterwards whether a commit that got no answer took place, and whether the database is as it was left.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import asyncpg

from hub.store.location import PostgresUrl
from hub.store.outage import DatabaseUnavailable, Outage
from hub.store.postgres.connecting import (
    DRIVER_ERRORS,
    DatabaseTaken,
    connect,
    connect_as_writer,
    disconnect,
    reason,
    unusable_error,
)
from hub.store.postgres.schema import MARKS, last_mark

T = TypeVar("T")
Statement = Callable[[asyncpg.Connection], Awaitable[T]]

SILENCE_TIMEOUT = 10.0
"""Seconds of silence after which a connection is given up. They double, so that a slow statement gets its time."""
_TEMPORARY_ERRORS = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.PostgresSystemError,
    asyncpg.TransactionRollbackError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.LockNotAvailableError,
)
"""The errors that are not the statement's fault, so that it may be tried again."""


class PostgresConnection:
    """A connection that repeats what was cut off. It takes one call at a time, and none may be cancelled."""

    connection: asyncpg.Connection

    def __init__(self, url: PostgresUrl) -> None:
        self.url = url
        self.outage: Outage | None = None
        """What statements wait in. While it is None, they have no time limit and a failure is final."""
        self._name = f"nightdesk {uuid.uuid4().hex[:12]}"
        self._writes: list[Statement[Any]] = []
        self._is_stale = False
        """Whether the server's transaction differs from `_writes`, and must be sent again."""
        self._mark: str | None = None
        self._next_mark: str | None = None
        self.label: str | None = None
        """If set, a commit leaves this as its mark, by which a later process can recognise it."""

    async def open(self, writer: bool) -> None:
        self.connection = await (connect_as_writer(self.url, self._name) if writer else connect(self.url))
        self._mark = await last_mark(self.connection)

    async def close(self) -> None:
        await disconnect(self.connection)

    async def read(self, statement: Statement[T]) -> T:
        return await self._run_with_retries(statement)

    async def write(self, statement: Statement[T]) -> T:
        async def send(connection: asyncpg.Connection) -> T:
            if not connection.is_in_transaction():
                await connection.execute("BEGIN")
            return await statement(connection)

        result = await self._run_with_retries(send, ends_outage=False)
        self._writes.append(statement)
        return result

    @property
    def written(self) -> int:
        return len(self._writes)

    def undo(self, keep: int = 0) -> None:
        """Drops all but the first `keep` writes. The server is told before the next statement."""
        if keep < len(self._writes):
            self._is_stale = True
        del self._writes[keep:]

    async def commit(self) -> None:
        async def send(connection: asyncpg.Connection) -> None:
            if self._writes:
                await connection.execute(f"UPDATE {MARKS} SET mark = '{self._next_mark}'; COMMIT")
                self._committed()

        if self._writes:
            self._next_mark = self.label or uuid.uuid4().hex
            await self._run_with_retries(send)

    def _committed(self) -> None:
        self._mark = self._next_mark
        self._next_mark = None
        self._writes.clear()

    async def _run_with_retries(self, statement: Statement[T], ends_outage: bool = True) -> T:
        if self.outage:
            # This applies to reads too, or each one would keep a stopping hub waiting for a silent server.
            self.outage.raise_if_cancelled()
        timeout = SILENCE_TIMEOUT

        async def attempt() -> T:
            nonlocal timeout
            try:
                if self.outage and self.connection.is_closed():
                    await self._reconnect(self.outage, timeout)
                async with asyncio.timeout(timeout if self.outage else None):
                    await self._replay_if_stale()
                    return await statement(self.connection)
            except Exception as error:
                self._is_stale = True
                is_disconnected = isinstance(error, DRIVER_ERRORS) and self.connection.is_closed()
                if not (isinstance(error, _TEMPORARY_ERRORS) or is_disconnected):
                    raise
                if not self.outage:
                    raise unusable_error(self.url, error) from None
                if isinstance(error, TimeoutError) and not self.connection.is_closed():
                    timeout *= 2
                if isinstance(error, OSError | asyncpg.ReadOnlySQLTransactionError):
                    self.connection.terminate()
                raise DatabaseUnavailable(f"The database {self.url} is away: {reason(error)}.") from error

        try:
            result = await attempt()
        except DatabaseUnavailable as failure:
            assert self.outage
            result = await self.outage.retry(attempt, after=failure)
        if self.outage and ends_outage and not self._writes:
            self.outage.end()
        return result

    async def _replay_if_stale(self) -> None:
        """Sends the open transaction again, if the server's is stale.

        That is also needed after a statement's own error, which spoils a whole transaction on PostgreSQL but not on
        SQLite.
        """
        if self._is_stale:
            if self.connection.is_in_transaction():
                await self.connection.execute("ROLLBACK")
            if self._writes:
                await self.connection.execute("BEGIN")
            for write in self._writes:
                await write(self.connection)
            self._is_stale = False

    async def _reconnect(self, outage: Outage, timeout: float) -> None:
        try:
            connection = await connect_as_writer(self.url, self._name)
        except DatabaseTaken:
            outage.lose(f"Another hub took {self.url} while this one was cut off, so this one stops. Run only one.")
        except DRIVER_ERRORS as error:
            raise ConnectionError(reason(error)) from None
        try:
            mark = await asyncio.wait_for(last_mark(connection), timeout)
            if self._next_mark and mark == self._next_mark:
                self._committed()
            elif mark != self._mark:
                outage.lose(
                    f"{self.url} is not as this hub left it: another hub wrote to it, or it was set back to an "
                    "earlier state. This hub stops. Start it again to go on from what the database holds."
                )
        except BaseException:
            connection.terminate()
            raise
        self.connection = connection
        self._is_stale = True
