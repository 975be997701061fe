"""Puts the engine and the features together, and owns the hub's lifetime. Nothing else knows every feature."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from hub.core.clock import Clock
from hub.engine.engine import Engine
from hub.execution.runner.protocol import Runner
from hub.plugins import HubDesk, load_plugins
from hub.settings.home import Home
from hub.store.lock import own_home

FEATURES = (
    # This comes first, so that a change of database is recorded before any other feature writes to it.
    "hub.ops",
    "hub.features.memory.search",
    "hub.features.team",
    "hub.features.ledger",
    "hub.features.verdicts",
    "hub.features.campaigns",
    "hub.features.subagents",
    "hub.features.schedules",
    "hub.features.memory",
    "hub.features.webhooks",
    "hub.features.pull_requests",
    "hub.features.dashboard",
)
"""Each package has a `feature.py`. A feature comes after those whose objects it takes with `engine.provided`."""


class Hub(Engine):
    """The engine with every feature and plug-in installed."""

    def __init__(self, home: Home, clock: Clock, through: Callable[[Runner], Runner]) -> None:
        super().__init__(home, clock, through)
        for package in FEATURES:
            self.install(import_module(f"{package}.feature").build(self))
        desk = HubDesk(self.hooks, self.commands, self.permissions, self.events, self.outbox)
        load_plugins(self.settings.plugins, home, desk)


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
