"""A worker's life: it joins, keeps its lease, drains and leaves."""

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
from hub.core.tasks import Tasks
from hub.execution.runner.local.runner import LocalRunner
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.settings.workers import WorkerSettings
from hub.workers.temporal import Lease, Temporal, TemporalAway
from hub.workers.wire import Declaration, WorkerTerms, WorkerUpdate
from hub.workers.worker_side.guest import Premises
from hub.workers.worker_side.hub_client import HubBlobs, HubClient, HubError, hub_client, terms_of
from hub.workers.worker_side.polling import pollers
from hub.workers.worker_side.stays import Stays

log = logging.getLogger(__name__)

_FAREWELL = 5
"""Seconds for each word to Temporal on the way out. Where it is away, the lease lapses by itself."""
_LAST_SAVE = 30
T = TypeVar("T")


class WorkerLoop:
    def __init__(self, own: WorkerSettings, settings: Settings, home: Home, masked: set[str], clock: Clock) -> None:
        self._own = own
        self._clock = clock
        self._temporal = Temporal(own, home, clock)
        self._runner = LocalRunner(home, settings.agents, {}, HubBlobs(home.blobs), clock, settings.proof.chromium)
        self._premises = Premises(home, self._runner, tuple(masked))
        self._lease: Lease | None = None

    async def work(self, drain: asyncio.Event) -> None:
        """Returns once it has drained. Cancelling stops it at once."""
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._runner.close)
            await self._runner.start()
            declared = await self._declare()
            hub = await stack.enter_async_context(hub_client(self._own.hub, self._own.token.get_secret_value()))
            terms = await self._persist(lambda: terms_of(hub))
            stays = Stays(self._premises, hub, terms.lease)
            polling = []
            for poller in pollers(await self._persist(self._temporal.client), declared, stays, terms.lease):
                polling.append(task := asyncio.create_task(_poll(poller)))
                # Both may fail for one cause, and asyncio would print a traceback for the second.
                stack.callback(task.cancel)
                stack.push_async_callback(self._stop_polling, poller)
            stack.push_async_callback(stays.dismiss)
            stack.push_async_callback(self._hand_in_lease)
            duties = [
                asyncio.create_task(self._keep_lease(hub, terms, declared, stays)),
                asyncio.create_task(self._keep_to(terms, hub)),
                asyncio.create_task(self._relay_notices(hub)),
                asyncio.create_task(self._drain(hub, stays, drain)),
            ]
            for duty in duties:
                stack.callback(duty.cancel)
            done, _ = await asyncio.wait([*duties, *polling], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()

    @property
    def has_joined(self) -> bool:
        return self._lease is not None

    async def _declare(self) -> Declaration:
        agents = await self._runner.agents()
        for agent in agents:
            if agent.problem or not agent.sandboxed:
                exposed = f"The agent {agent.name} runs with no sandbox, so it can read this worker's token."
                log.warning("%s", agent.problem or exposed)
        if all(agent.problem for agent in agents):
            raise NightdeskError("This worker has no agent that can start. Install one, and name it under [agents].")
        name = self._own.name
        return Declaration(name, f"nightdesk.{name}.{secrets.token_hex(6)}", self._own.capacity, agents)

    async def _keep_lease(self, hub: HubClient, terms: WorkerTerms, declared: Declaration, stays: Stays) -> None:
        async def take() -> Lease:
            # A worker that cannot reach the hub would only hold up the turns that it was given.
            await terms_of(hub)
            if not (lease := await self._temporal.take_lease(terms, declared)):
                raise TemporalAway(
                    f"Another worker holds the name {declared.name}. If that one has died, its lease will soon lapse. "
                    "If not, set another `name`."
                )
            return lease

        while True:
            self._lease = lease = await self._persist(take)
            telling = Tasks()
            telling.start(self._tell(hub, WorkerUpdate(declared.name)))
            turns = counted(declared.capacity, "turn")
            log.info("The worker %s is at work for %s, with %s at once.", declared.name, hub.url, turns)
            try:
                await self._temporal.patiently(partial(self._temporal.outlast, lease))
            finally:
                await telling.close()
            self._lease = None
            log.warning("This worker was given up. Its sessions go on elsewhere.")
            await stays.dismiss()

    async def _keep_to(self, terms: WorkerTerms, hub: HubClient) -> None:
        """The hub may have been restarted with another version, token or group."""
        while await self._persist(lambda: terms_of(hub)) == terms:
            await self._clock.sleep(terms.lease)
        raise NightdeskError("The hub's [workers] settings have changed. Start this worker again.")

    async def _drain(self, hub: HubClient, stays: Stays, drain: asyncio.Event) -> None:
        await drain.wait()
        log.info("Running turns get %s to finish. Signal again to stop at once.", format_duration(self._own.drain))
        telling = Tasks()
        telling.start(self._tell(hub, WorkerUpdate(self._own.name, draining=True)))
        try:
            with suppress(TimeoutError):
                async with self._clock.timeout(self._own.drain):
                    await stays.all_gone()
            with suppress(TimeoutError):
                async with self._clock.timeout(_LAST_SAVE):
                    await stays.save_unfinished()
        finally:
            await telling.close()

    async def _relay_notices(self, hub: HubClient) -> None:
        while True:
            notice = await self._runner.next_notice()
            await self._persist(partial(hub.ask, "POST", "notices", None, notice))

    async def _tell(self, hub: HubClient, news: WorkerUpdate) -> None:
        await self._persist(lambda: hub.ask("POST", "news", None, news))

    async def _hand_in_lease(self) -> None:
        with suppress(TimeoutError, TemporalAway):
            async with self._clock.timeout(_FAREWELL):
                if self._lease:
                    await self._temporal.end(self._lease, "The worker has stopped.")

    async def _stop_polling(self, poller: Worker) -> None:
        with suppress(TimeoutError):
            async with self._clock.timeout(_FAREWELL):
                await poller.shutdown()

    async def _persist(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Rides out an outage of the hub or of Temporal, and says once what it waits for."""
        said = ""
        while True:
            try:
                return await ask()
            except (HubError, TemporalAway) as error:
                if str(error) != said:
                    log.warning("%s This worker keeps trying.", said := str(error))
            await self._clock.sleep(1)


async def _poll(poller: Worker) -> None:
    try:
        await poller.run()
    except RuntimeError as error:
        cause = str(error.__cause__ or error).partition(": Status {")[0][:300]
        raise NightdeskError(
            f"Temporal would not let this worker poll ({cause}). Check `namespace` and `api_key`."
        ) from None
