"""Runs a worker from start to exit."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import TypeVar

from temporalio.worker import Worker

from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.core.errors import NightdeskError
from hub.core.markup import counted
from hub.core.retries import retry
from hub.core.tasks import Tasks
from hub.execution.runner.local.runner import LocalRunner
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.settings.workers import WorkerSettings
from hub.workers.temporal import Lease, Temporal, TemporalUnavailable
from hub.workers.wire import WorkerDeclaration, WorkerTerms, WorkerUpdate
from hub.workers.worker_side.host import AssignmentHost
from hub.workers.worker_side.hub_client import HubBlobs, HubClient, HubError, fetch_terms, hub_client
from hub.workers.worker_side.polling import pollers
from hub.workers.worker_side.remote_checkout import SharedWorkerState

log = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT = 5
"""Each call to Temporal at shutdown gets this many seconds. If it is down, the lease times out anyway."""
_LAST_SAVE_TIMEOUT = 30
T = TypeVar("T")


class WorkerLoop:
    """This is a worker's main loop. It joins the hub, keeps its lease, drains when asked, and leaves."""

    def __init__(
        self, worker_settings: WorkerSettings, settings: Settings, home: Home, masked: set[str], clock: Clock
    ) -> None:
        self._worker_settings = worker_settings
        self._clock = clock
        self._temporal = Temporal(worker_settings, home, clock)
        self._runner = LocalRunner(home, settings.agents, {}, HubBlobs(home.blobs), clock, settings.proof.chromium)
        self._shared = SharedWorkerState(home, self._runner, tuple(masked))
        self._lease: Lease | None = None

    async def work(self, drain: asyncio.Event) -> None:
        """Runs the worker until it has drained. Cancelling it stops the worker at once."""
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._runner.close)
            await self._runner.start()
            declaration = await self._declare()
            hub = await stack.enter_async_context(
                hub_client(self._worker_settings.hub, self._worker_settings.token.get_secret_value())
            )
            terms = await self._retry(lambda: fetch_terms(hub))
            assignment_host = AssignmentHost(self._shared, hub, terms.lease)
            polling = []
            for poller in pollers(await self._retry(self._temporal.client), declaration, assignment_host, terms.lease):
                task = asyncio.create_task(_poll(poller))
                polling.append(task)
                # Both may fail for one cause, and asyncio would print a traceback for the second.
                stack.callback(task.cancel)
                stack.push_async_callback(self._stop_polling, poller)
            stack.push_async_callback(assignment_host.close_all)
            stack.push_async_callback(self._release_lease)
            tasks = [
                asyncio.create_task(self._keep_lease(hub, terms, declaration, assignment_host)),
                asyncio.create_task(self._watch_terms(terms, hub)),
                asyncio.create_task(self._relay_notices(hub)),
                asyncio.create_task(self._drain(hub, assignment_host, drain)),
            ]
            for task in tasks:
                stack.callback(task.cancel)
            done, _ = await asyncio.wait([*tasks, *polling], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()

    @property
    def has_joined(self) -> bool:
        return self._lease is not None

    async def _declare(self) -> WorkerDeclaration:
        agents = await self._runner.agents()
        for agent in agents:
            if agent.problem or not agent.sandboxed:
                exposed = f"The agent {agent.name} runs with no sandbox, so it can read this worker's token."
                log.warning("%s", agent.problem or exposed)
        if all(agent.problem for agent in agents):
            raise NightdeskError("This worker has no agent that can start. Install one, and name it under [agents].")
        name = self._worker_settings.name
        return WorkerDeclaration(
            name, f"nightdesk.{name}.{secrets.token_hex(6)}", self._worker_settings.capacity, agents
        )

    async def _keep_lease(
        self, hub: HubClient, terms: WorkerTerms, declaration: WorkerDeclaration, assignment_host: AssignmentHost
    ) -> None:
        """Takes a lease. Whenever it is lost, ends all assignments and takes a new one."""

        async def take() -> Lease:
            # A worker that cannot reach the hub would only hold up the turns that it was given.
            await fetch_terms(hub)
            if not (lease := await self._temporal.take_lease(terms, declaration)):
                raise TemporalUnavailable(
                    f"Another worker holds the name {declaration.name}. If it has died, its lease will soon expire. "
                    "If not, set another `name`."
                )
            return lease

        while True:
            lease = await self._retry(take)
            self._lease = lease
            updates = Tasks()
            updates.start(self._send_update(hub, WorkerUpdate(declaration.name)))
            turns = counted(declaration.capacity, "turn")
            log.info("The worker %s is working for %s, with up to %s at once.", declaration.name, hub.url, turns)
            try:
                await self._temporal.retry_until_available(partial(self._temporal.wait_for_lease_end, lease))
            finally:
                await updates.close()
            self._lease = None
            log.warning("This worker lost its lease. Its sessions continue on other workers.")
            await assignment_host.close_all()

    async def _watch_terms(self, terms: WorkerTerms, hub: HubClient) -> None:
        """Raises when the hub's terms change, as after a restart with another version, token or group."""
        while await self._retry(lambda: fetch_terms(hub)) == terms:
            await self._clock.sleep(terms.lease)
        raise NightdeskError("The hub's [workers] settings have changed. Start this worker again.")

    async def _drain(self, hub: HubClient, assignment_host: AssignmentHost, drain: asyncio.Event) -> None:
        """Waits for the signal to drain, lets running turns finish, and saves the edits of those that do not."""
        await drain.wait()
        log.info(
            "Running turns get %s to finish. Signal again to stop at once.",
            format_duration(self._worker_settings.drain),
        )
        updates = Tasks()
        updates.start(self._send_update(hub, WorkerUpdate(self._worker_settings.name, draining=True)))
        try:
            with suppress(TimeoutError):
                async with self._clock.timeout(self._worker_settings.drain):
                    await assignment_host.wait_until_idle()
            with suppress(TimeoutError):
                async with self._clock.timeout(_LAST_SAVE_TIMEOUT):
                    await assignment_host.save_unfinished()
        finally:
            await updates.close()

    async def _relay_notices(self, hub: HubClient) -> None:
        while True:
            notice = await self._runner.next_notice()
            await self._retry(partial(hub.ask, "POST", "notices", None, notice))

    async def _send_update(self, hub: HubClient, update: WorkerUpdate) -> None:
        await self._retry(lambda: hub.ask("POST", "news", None, update))

    async def _release_lease(self) -> None:
        with suppress(TimeoutError, TemporalUnavailable):
            async with self._clock.timeout(_SHUTDOWN_TIMEOUT):
                if self._lease:
                    await self._temporal.end_lease(self._lease, "The worker has stopped.")

    async def _stop_polling(self, poller: Worker) -> None:
        with suppress(TimeoutError):
            async with self._clock.timeout(_SHUTDOWN_TIMEOUT):
                await poller.shutdown()

    async def _retry(self, request: Callable[[], Awaitable[T]]) -> T:
        """Retries through an outage of the hub or of Temporal, and logs each new cause once."""
        last_logged = ""

        def log_new_cause(error: BaseException) -> None:
            nonlocal last_logged
            if str(error) != last_logged:
                last_logged = str(error)
                log.warning("%s This worker keeps trying.", last_logged)

        outages = (HubError, TemporalUnavailable)
        return await retry(request, self._clock.sleep, on=outages, pause=lambda _: 1, on_failure=log_new_cause)


async def _poll(poller: Worker) -> None:
    try:
        await poller.run()
    except RuntimeError as error:
        cause = str(error.__cause__ or error).partition(": Status {")[0][:300]
        raise NightdeskError(
            f"Temporal would not let this worker poll ({cause}). Check `namespace` and `api_key`."
        ) from None
