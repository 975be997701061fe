"""Recall's parts, put together. It needs the database and nothing else of a hub."""

import asyncio

from hub.core.clock import Clock
from hub.core.redaction import Redactor
from hub.core.tasks import Tasks
from hub.recall.banks import Banks
from hub.recall.keywords import Keywords
from hub.recall.memories import Memories
from hub.recall.search import Search
from hub.recall.vectors import Vectors
from hub.settings.home import Home
from hub.settings.schema import Settings


class Recall:
    def __init__(self, home: Home, settings: Settings, redactor: Redactor, clock: Clock) -> None:
        self._keywords, self._tasks, self._mended = Keywords(), Tasks(), asyncio.Event()
        self.vectors = Vectors(home, settings.memory, clock)
        self.banks = Banks(home, settings.workspaces, clock)
        search = Search(self._keywords, self.vectors, settings.memory, clock)
        self.memories = Memories(self._keywords, search, self.vectors.changed, redactor, clock)

    async def start(self) -> None:
        await self._keywords.prepare()
        self._tasks.start(self._mend())
        await self.vectors.start()

    async def close(self) -> None:
        await self._tasks.close()
        await self.vectors.close()

    async def mended(self) -> None:
        """Waits while the full-text index is rebuilt."""
        await self._mended.wait()

    async def reindex(self) -> None:
        """Deletes both indexes. They are rebuilt in the background."""
        await self.mended()
        await self._keywords.empty()
        self._mended.clear()
        self._tasks.start(self._mend())
        await self.vectors.reset()

    async def _mend(self) -> None:
        try:
            await self._keywords.mend()
        finally:
            self._mended.set()
