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
from hub.workers.hub_side.origins import HubRepositories
from hub.workers.hub_side.placement import Placement
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.routes import WorkerRoutes
from hub.workers.hub_side.runner import RemoteRunner
from hub.workers.temporal import Temporal
from hub.workers.wire import WorkerTerms


@dataclass(frozen=True, slots=True)
class WorkersChanged(Event):
    """One came, left or began to drain, or Temporal did."""


class Workers:
    """Keeps track of the workers, and offers the runner that sends work to them."""

    def __init__(
        self, own: WorkersSettings, settings: Settings, home: Home, local: LocalRunner, events: Events, clock: Clock
    ) -> None:
        self._own = own
        self._events = events
        self._terms = WorkerTerms(version("nightdesk"), own.group, own.lease)
        self._roster = Roster(Temporal(own, home, clock), self._terms, clock)
        self._origins = HubRepositories(local.places)
        self._placement = Placement(self._roster, self._origins.arrival, clock)
        self._tasks = Tasks()
        self._roster.changed = self._changed
        self.runner = RemoteRunner(local, self._origins, self._placement, self._roster, settings.agents, clock)

    def open_routes(self, servers_token: str, blobs: Blobs) -> list[web.RouteDef]:
        """Returns the routes that workers call with their own token."""
        token = self._own.token.get_secret_value()
        if token == servers_token:
            raise InputError("workers.token is the server's own token, which would open the whole API. Make another.")
        routes = WorkerRoutes(token, self._terms, self._roster.hear, self._placement.visits, self._origins, blobs)
        return routes.routes(self.runner.notices.put_nowait)

    def during(self, run: TurnRun, agent: str | None) -> AbstractAsyncContextManager[None]:
        return self._placement.during(run, replace(self.runner.need(agent, run.session.checkout.foreign), is_turn=True))

    def host_of(self, run: TurnRun) -> str:
        member = self._placement.host_of(run)
        return member.mark if member else ""

    def state(self) -> WorkersState:
        load = self._placement.load
        workers = tuple(
            WorkerState(
                name,
                member.declared.capacity,
                min(load[member], member.declared.capacity),
                tuple(agent.name for agent in member.declared.agents if not agent.problem),
                member.draining,
            )
            for name, member in sorted(self._roster.members.items())
        )
        return WorkersState(workers, self._placement.waiting, self._roster.lapses, self._roster.problem)

    async def start(self) -> None:
        await self._roster.start()
        self._tasks.start(self.runner.relay_local_notices())

    async def close(self) -> None:
        await self._tasks.close()
        self._placement.close()
        await self._roster.close()

    def _changed(self) -> None:
        self._placement.review()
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
