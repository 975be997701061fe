"""Records where the hub's database is, before any work is done in it."""

import asyncio

from hub.engine.engine import Road
from hub.store.belonging import Belonging
from hub.store.location import locate_database


class DatabaseChange:
    """A service that audits a change of database. Any copy that was left behind lacks that row, and is refused."""

    def __init__(self, road: Road) -> None:
        self._road = road

    async def start(self) -> None:
        home = self._road.home
        belonging = Belonging.of(home, locate_database(home, self._road.settings.store))
        if belonging.has_moved:
            await self._road.audit.record("database", location=belonging.location)
        await asyncio.to_thread(belonging.record)

    async def close(self) -> None:
        pass
