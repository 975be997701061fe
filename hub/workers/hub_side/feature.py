"""Puts the hub's side of the workers together."""

from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.events import Event, Events
from hub.core.tasks import Tasks
from hub.engine.http.routing import Call
from hub.engine.http.server import Server
from hub.engine.turns.run import TurnRun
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


@dataclass(frozen=True, slots=True)
class WorkerState:
    name: str
    capacity: int
    turns: int
    agents: tuple[str, ...]
    draining: bool


@dataclass(frozen=True, slots=True)
class WorkersState:
    workers: tuple[WorkerState, ...]
    waiting: int
    """Turns that wait for a worker."""
    lost: int
    """Workers given up since the hub started."""
    problem: str
    """With Temporal."""


class Workers:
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

    def add_routes(self, server: Server, servers_token: str, blobs: Blobs) -> None:
        if (token := self._own.token.get_secret_value()) == servers_token:
            raise InputError("workers.token is the server's own token, which would open the whole API. Make another.")
        routes = WorkerRoutes(token, self._terms, self._roster.hear, self._placement.visits, self._origins, blobs)
        routes.add_to(server.app, self.runner.notices.put_nowait)

        @server.api.route("GET", "/workers", "The workers, and the turns that wait for one")
        async def show(call: Call) -> object:
            return asdict(self.state())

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
