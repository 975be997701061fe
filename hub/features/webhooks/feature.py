"""Plugs webhooks into the road."""

from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.features.campaigns.api import Campaigns
from hub.features.webhooks.commands import WebhookCommands
from hub.features.webhooks.intake import Intake
from hub.features.webhooks.registry import Registry
from hub.features.webhooks.routes import add_routes
from hub.features.webhooks.starter import Starter
from hub.features.webhooks.templates import Templates


class Webhooks:
    def __init__(self, engine: Engine, campaigns: Campaigns) -> None:
        self._templates = Templates()
        self.registry = Registry(engine, self._templates)
        self._intake = Intake(engine, self.registry)
        self._starter = Starter(engine, self.registry, self._templates, campaigns)
        self.context = self._starter.context
        WebhookCommands(engine, self.registry)
        add_routes(engine.server.api, self.registry)
        engine.services.append(self)

    async def start(self) -> None:
        await self.registry.load()
        await self._starter.start()
        self._intake.opened.set()

    async def close(self) -> None:
        await self._starter.close()
        await self._templates.close()


def build(engine: Engine) -> Feature:
    return Feature(name="webhooks", provides=[Webhooks(engine, engine.provided(Campaigns))])
