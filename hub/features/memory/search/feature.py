"""Recall on the road."""

from collections.abc import Awaitable, Callable

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.memory.search.routes import Operations
from hub.features.memory.search.service import Recall


class RecallFeature(Recall):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.home, engine.settings, engine.redactor, engine.clock)
        self.before_reading: list[Callable[[], Awaitable[None]]] = []
        """Writers that work in batches finish here, before a person looks."""
        Operations(self, self.up_to_date).add_routes(engine.server.api)
        engine.services.append(self)

    async def up_to_date(self) -> None:
        for finish in self.before_reading:
            await finish()


def build(engine: Engine) -> Feature:
    recall = RecallFeature(engine)
    return Feature(name="search", provides=[recall, recall.banks])
