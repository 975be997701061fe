"""Recall on the road."""

from hub.recall.banks import Banks
from hub.recall.keywords import Keywords
from hub.recall.memories import Memories
from hub.recall.search import Search
from hub.road import Road


class RecallFeature:
    def __init__(self, road: Road) -> None:
        self._keywords = Keywords()
        self.banks = Banks(road.home, road.settings.workspaces, road.clock)
        self.memories = Memories(self._keywords, Search(self._keywords), lambda: None, road.redactor, road.clock)
        road.services.append(self)

    async def start(self) -> None:
        await self._keywords.prepare()
        await self._keywords.mend()

    async def close(self) -> None:
        """It holds nothing open."""
