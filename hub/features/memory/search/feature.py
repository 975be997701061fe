"""Recall on the road."""

from collections.abc import Awaitable, Callable

from hub.engine.engine import Road
from hub.features.memory.search.engine import Recall
from hub.features.memory.search.routes import Operations


class RecallFeature(Recall):
    def __init__(self, road: Road) -> None:
        super().__init__(road.home, road.settings, road.redactor, road.clock)
        self.before_reading: list[Callable[[], Awaitable[None]]] = []
        """Writers that work in batches finish here, before a person looks."""
        Operations(self, self.up_to_date).add_routes(road.server.api)
        road.services.append(self)

    async def up_to_date(self) -> None:
        for finish in self.before_reading:
            await finish()
