"""Records where the hub's database is, before any work is done in it."""

import asyncio

from hub.engine.policy.audit import Audit
from hub.settings.home import Home
from hub.settings.schema import StoreSettings
from hub.store.identity import DatabaseIdentity
from hub.store.location import locate_database


class DatabaseChange:
    """A service that audits a change of database. Any copy that was left behind lacks that row, and is refused."""

    def __init__(self, home: Home, settings: StoreSettings, audit: Audit) -> None:
        self._home = home
        self._settings = settings
        self._audit = audit

    async def start(self) -> None:
        identity = DatabaseIdentity.of(self._home, locate_database(self._home, self._settings))
        if identity.has_moved:
            await self._audit.record("database", location=identity.location)
        await asyncio.to_thread(identity.record)

    async def close(self) -> None:
        pass
