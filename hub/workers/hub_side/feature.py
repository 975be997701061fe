"""Puts the hub's side of the workers together."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib.metadata import version
from typing import cast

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
from hub.workers.hub_side.hostings import Hostings
from hub.workers.hub_side.roster import Roster
from hub.workers.hub_side.routes import WorkerRoutes
from hub.workers.hub_side.runner import RemoteRunner
from hub.workers.hub_side.tokens import WorkerTokens
from hub.workers.hub_side.waiting import Assignments
from hub.workers.hub_side.workflows import Workflows
from hub.workers.temporal import Temporal
from hub.workers.wire import WorkerTerms


@dataclass(frozen=True, slots=True)
class WorkersChanged(Event):
    """A worker joined, left or began to drain, or Temporal became reachable or unreachable."""


class Workers:
    """Keeps track of the workers, and offers the runner that sends work to them."""

    def __init__(
        self, own: WorkersSettings, settings: Settings, home: Home, local: LocalRunner, events: Events, clock: Clock
    ) -> None:
        self.settings = own
        self._events = events
        self._tasks = Tasks()
        self._workflows = Workflows(Temporal(own, home, "hub"), own.group, self._on_change, clock)
        self.terms = WorkerTerms(version("nightdesk"), own.group, own.lease)
        self.roster = Roster(own.lease, self._on_change, clock)
        self.hostings = Hostings(self._workflows, self.roster, local.locator, self.terms, clock)
        self.assignments = Assignments(self.hostings, self.roster, self._workflows, local.locator, clock)
        self.host_of = self.assignments.host_of
        self.hostings.on_assignment = self.assignments.on_assignment
        self.runner = RemoteRunner(local, self.assignments, self.hostings, self.roster, settings.agents, clock)

    def state(self) -> WorkersState:
        turns = self.assignments.turns_at_work
        workers = tuple(
            WorkerState(
                name,
                worker.declaration.capacity,
                turns[worker],
                tuple(agent.name for agent in worker.declaration.agents if not agent.problem),
                worker.declaration.draining,
                tuple(text for agent in worker.declaration.agents if (text := agent.problem or agent.warning)),
            )
            for name, worker in sorted(self.roster.workers.items())
        )
        return WorkersState(workers, self.assignments.queued, self.roster.lost_count, self._workflows.problem)

    async def start(self) -> None:
        for work in (self._workflows.serve(), self._workflows.keep_checking(), self.runner.relay_local_notices()):
            self._tasks.start(work)

    async def close(self) -> None:
        self.hostings.close()
        await self._tasks.close()

    def _on_change(self) -> None:
        self.hostings.on_workers_changed()
        self._events.publish(WorkersChanged())


def build(engine: Engine) -> Feature:
    # hub/app.py makes the workers before the engine, which needs their runner.
    workers = cast(Workers, engine.workers)
    shared_token = workers.settings.token
    if shared_token and shared_token.get_secret_value() == engine.token:
        raise InputError("workers.token is the server's own token, which opens the whole API. Use a different one.")
    tokens = WorkerTokens(shared_token, workers.roster, engine.audit)
    port = (engine.server, workers.settings.listen, engine.home.workers_certificate)
    routes = WorkerRoutes(tokens, workers.terms, workers.roster, workers.hostings, engine.blobs, *port)

    async def show(call: Call) -> WorkersState:
        return workers.state()

    def track_turn(run: TurnRun) -> AbstractAsyncContextManager[None]:
        agent = engine.sessions.agent_of(run.session)
        return workers.assignments.during(run, workers.runner.requirements_for(agent, run.session.checkout.foreign))

    return Feature(
        name="workers",
        routes=[
            Route("GET", "/workers", "The workers, and the turns that wait for one", show, response=WorkersState),
            *tokens.routes(),
        ],
        open_routes=routes.routes(),
        # It is the outermost wrapper, so that it still holds the turn's worker while the others end.
        extensions=[TURN_WRAPPERS.add(track_turn, order=10)],
        services=[workers, routes],
    )
