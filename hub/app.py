"""Puts the features on the road, and owns the hub's lifetime. Nothing else knows them all."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from hub.core.clock import Clock
from hub.engine.engine import Engine
from hub.execution.runner.protocol import Runner
from hub.features.campaigns.feature import CampaignFeature
from hub.features.dashboard.feature import add_dashboard
from hub.features.ledger.feature import LedgerFeature
from hub.features.memory.feature import MemoryFeature
from hub.features.memory.search.feature import RecallFeature
from hub.features.pull_requests.feature import PullRequests
from hub.features.schedules.feature import Schedules
from hub.features.subagents.feature import FleetFeature
from hub.features.team.feature import add_team
from hub.features.verdicts.feature import Verification
from hub.features.webhooks.feature import Webhooks
from hub.ops.feature import Care
from hub.plugins import HubDesk, load_plugins
from hub.settings.home import Home
from hub.store.lock import own_home


class Hub(Engine):
    def __init__(self, home: Home, clock: Clock, through: Callable[[Runner], Runner]) -> None:
        super().__init__(home, clock, through)
        self.recall = RecallFeature(self)
        add_team(self)
        self.ledger = LedgerFeature(self).ledger
        self.verification = Verification(self)
        self.campaigns = CampaignFeature(self, self.verification, self.ledger).campaigns
        self.fleet = FleetFeature(self)
        self.schedules = Schedules(self, self.verification, self.campaigns)
        self.memory = MemoryFeature(self, self.recall)
        self.webhooks = Webhooks(self, self.campaigns)
        PullRequests(self, self.verification, self.webhooks)
        self.care = Care(self)
        add_dashboard(self, self.recall.banks, self.campaigns)
        load_plugins(
            self.settings.plugins, home, HubDesk(self.hooks, self.commands, self.permissions, self.events, self.outbox)
        )


@asynccontextmanager
async def running_hub(
    home: Home,
    clock: Clock | None = None,
    through: Callable[[Runner], Runner] = lambda runner: runner,
    built: Callable[[Hub], None] = lambda hub: None,
) -> AsyncIterator[Hub]:
    """`through` wraps the runner. `built` sees the hub before any part of it starts."""
    async with AsyncExitStack() as stack:
        stack.enter_context(own_home(home))
        hub = Hub(home, clock or Clock(), through)
        built(hub)
        await hub.start(stack)
        yield hub
