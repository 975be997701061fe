"""Recall on the road."""

from hub.recall.engine import Recall
from hub.recall.routes import Operations
from hub.road import Road


class RecallFeature(Recall):
    def __init__(self, road: Road) -> None:
        super().__init__(road.home, road.settings, road.redactor, road.clock)
        Operations(self).add_routes(road.server.api)
        road.services.append(self)
