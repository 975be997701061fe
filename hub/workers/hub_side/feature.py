"""Puts the hub's side of the workers together."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import cast

from aiohttp import web

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.events import Event, Events
from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.engine.extension_points import TURN_WRAPPERS
from hub.engine.feature import Feature
from hub.engine.http.routing import Call, Route
from hub.engine.turns.run import TurnRun
from hub.engine.worker_pool import WorkersState, WorkerState
from hub.execution.runner.local.runner import LocalRunner
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.settings.workers import WorkersSettings
from hub.store.blobs import Blobs
from hub.workers.hub_side.placement import Placement
from hub.workers.hub_side.registry import WorkerRegistry
from hub.workers.hub_side.repositories import HubRepositories
from hub.workers.hub_side.routes import WorkerRoutes
from hub.workers.hub_side.runner import RemoteRunner
from hub.workers.temporal import Temporal
from hub.workers.wire import WorkerTerms


@dataclass(frozen=True, slots=True)
class WorkersChanged(Event):
    """A worker joined, left or began to drain, or Temporal became reachable or unreachable."""


class Workers:
    """Keeps track of the workers, and offers the runner that sends work to them."""

    def __init__(
        self,
        pool_settings: WorkersSettings,
        settings: Settings,
        home: Home,
        local: LocalRunner,
        events: Events,
        clock: Clock,
    ) -> None:
        self._pool_settings = pool_settings
        self._events = events
        self._terms = WorkerTerms(version("nightdesk"), pool_settings.group, pool_settings.lease)
        self._registry = WorkerRegistry(Temporal(pool_settings, home, clock), self._terms, clock)
        self._repositories = HubRepositories(local.locator)
        self._placement = Placement(self._registry, self._repositories.describe_setup, clock)
        self._tasks = Tasks()
        self._registry.on_change = self._on_workers_changed
        self.runner = RemoteRunner(local, self._repositories, self._placement, self._registry, settings.agents, clock)

    def open_routes(self, server_token: str, blobs: Blobs) -> list[web.RouteDef]:
        """Returns the routes that workers call with their own token."""
        token = self._pool_settings.token.get_secret_value()
        if token == server_token:
            raise InputError("workers.token is the server's own token, which opens the whole API. Use a different one.")
        routes = WorkerRoutes(
            token, self._terms, self._registry.apply_update, self._placement.assignments, self._repositories, blobs
        )
        return routes.routes(self.runner.notices.put_nowait)

    def during(self, run: TurnRun, agent: str | None) -> AbstractAsyncContextManager[None]:
        return self._placement.during(
            run, replace(self.runner.requirements_for(agent, run.session.checkout.foreign), is_turn=True)
        )

    def host_of(self, run: TurnRun) -> str:
        worker = self._placement.host_of(run)
        return worker.process_id if worker else ""

    def state(self) -> WorkersState:
        load = self._placement.load
        workers = tuple(
            WorkerState(
                name,
                worker.declaration.capacity,
                min(load[worker], worker.declaration.capacity),
                tuple(agent.name for agent in worker.declaration.agents if not agent.problem),
                worker.draining,
            )
            for name, worker in sorted(self._registry.workers.items())
        )
        return WorkersState(workers, self._placement.waiting, self._registry.lost_count, self._registry.problem)

    async def start(self) -> None:
        await self._registry.start()
        self._tasks.start(self.runner.relay_local_notices())

    async def close(self) -> None:
        await self._tasks.close()
        self._placement.close()
        await self._registry.close()

    def _on_workers_changed(self) -> None:
        self._placement.reconcile()
        self._events.publish(WorkersChanged())


def build(engine: Engine) -> Feature:
    # hub/app.py makes the workers before the engine, which needs their runner.
    workers = cast(Workers, engine.workers)

    async def show(call: Call) -> WorkersState:
        return workers.state()

    def place_turn(run: TurnRun) -> AbstractAsyncContextManager[None]:
        return workers.during(run, engine.sessions.agent_of(run.session))

    return Feature(
        name="workers",
        routes=[Route("GET", "/workers", "The workers, and the turns that wait for one", show, response=WorkersState)],
        open_routes=workers.open_routes(engine.token, engine.blobs),
        # It is the outermost wrapper, so that the wait for a worker does not count against the time budget.
        extensions=[TURN_WRAPPERS.add(place_turn, order=10)],
        services=[workers],
    )
