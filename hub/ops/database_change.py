"""Records where the hub's database is, before any work is done in it."""

import asyncio

from hub.engine.engine import Engine
from hub.store.identity import DatabaseIdentity
from hub.store.location import locate_database


class DatabaseChange:
    """A service that audits a change of database. Any copy that was left behind lacks that row, and is refused."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def start(self) -> None:
        home = self._engine.home
        belonging = DatabaseIdentity.of(home, locate_database(home, self._engine.settings.store))
        if belonging.has_moved:
            await self._engine.audit.record("database", location=belonging.location)
        await asyncio.to_thread(belonging.record)

    async def close(self) -> None:
        pass
