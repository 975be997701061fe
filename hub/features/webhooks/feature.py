"""Plugs webhooks into the road."""

from hub.engine.engine import Road
from hub.features.campaigns.control import Campaigns
from hub.features.webhooks.commands import WebhookCommands
from hub.features.webhooks.intake import Intake
from hub.features.webhooks.registry import Registry
from hub.features.webhooks.routes import add_routes
from hub.features.webhooks.starter import Starter
from hub.features.webhooks.templates import Templates


class Webhooks:
    def __init__(self, road: Road, campaigns: Campaigns) -> None:
        self._templates = Templates()
        self.registry = Registry(road, self._templates)
        self._intake = Intake(road, self.registry)
        self._starter = Starter(road, self.registry, self._templates, campaigns)
        self.context = self._starter.context
        WebhookCommands(road, self.registry)
        add_routes(road.server.api, self.registry)
        road.services.append(self)

    async def start(self) -> None:
        await self.registry.load()
        await self._starter.start()
        self._intake.opened.set()

    async def close(self) -> None:
        await self._starter.close()
        await self._templates.close()
