"""Puts the features on the road, and owns the hub's lifetime. Nothing else knows them all."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from hub.campaigns.feature import CampaignFeature
from hub.care.feature import Care
from hub.core.clock import Clock
from hub.dashboard.feature import add_dashboard
from hub.fleet.feature import FleetFeature
from hub.ledger.feature import LedgerFeature
from hub.memory.feature import MemoryFeature
from hub.plugins import HubDesk, load_plugins
from hub.pulls.feature import PullRequests
from hub.recall.feature import RecallFeature
from hub.road import Road
from hub.runners.protocol import Runner
from hub.schedule.feature import Schedules
from hub.settings.home import Home
from hub.store.lock import own_home
from hub.team.feature import add_team
from hub.verification.feature import Verification
from hub.webhooks.feature import Webhooks


class Hub(Road):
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
            self.settings.plugins, home, HubDesk(self.hooks, self.commands, self.gate, self.events, self.outbox)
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
