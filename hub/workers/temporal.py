"""Temporal, as hub and workers use it: two kinds of standalone activity.

A *lease* lasts as long as its worker beats. Its id is the worker's name, so the running ones are the membership. A
*visit* has a worker host one checkout, and waits in that worker's task queue until it has a seat.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TypeVar

from temporalio import exceptions
from temporalio.client import ActivityExecutionStatus, ActivityFailureError, Client
from temporalio.common import ActivityIDConflictPolicy, RetryPolicy
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from hub.core.clock import Clock
from hub.core.errors import InputError, NightdeskError
from hub.core.retries import retry
from hub.settings.home import Home
from hub.settings.workers import TemporalSettings
from hub.workers.wire import Declaration, WorkerTerms, decode, encode

LEASE = "nightdesk-lease"
VISIT = "nightdesk-visit"
_FOR_EVER = timedelta(days=3650)
_PATIENCE = timedelta(seconds=10)
_SECOND = timedelta(seconds=1)
_VISIT_ATTEMPTS = 5
_ADVICE_BY_CAUSE = {
    RPCStatusCode.UNAUTHENTICATED: "Check `api_key` and the certificate.",
    RPCStatusCode.PERMISSION_DENIED: "Check `api_key`, the certificate and `namespace`.",
    RPCStatusCode.NOT_FOUND: "Check `namespace`.",
    RPCStatusCode.UNIMPLEMENTED: "It must be version 1.31 or later, with activity.enableStandalone on.",
}
T = TypeVar("T")


class TemporalAway(NightdeskError):
    """Asking again later may help."""


@dataclass(frozen=True, slots=True)
class Lease:
    id: str
    run: str
    worker: Declaration


class Temporal:
    def __init__(self, settings: TemporalSettings, home: Home, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._tls = _tls(settings, home)
        self._client: Client | None = None

    async def client(self) -> Client:
        async with self._asking() as client:
            return client

    async def patiently(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Asks until Temporal is there."""
        return await retry(ask, self._clock.sleep, on=TemporalAway, pause=lambda _: 1)

    async def take_lease(self, terms: WorkerTerms, worker: Declaration) -> Lease | None:
        """None while another process holds that name.

        Half of the time is for the beats. In the other half a living worker takes the activity up again, which is how
        a lease outlasts an outage of Temporal itself.
        """
        half = timedelta(seconds=terms.lease / 2)
        async with self._asking() as client:
            with suppress(exceptions.ActivityAlreadyStartedError):
                await client.start_activity(
                    LEASE,
                    encode(Declaration, worker),
                    id=f"{terms.group}/{worker.name}",
                    task_queue=worker.queue,
                    start_to_close_timeout=_FOR_EVER,
                    heartbeat_timeout=half,
                    schedule_to_start_timeout=half,
                    retry_policy=RetryPolicy(_SECOND / 10, backoff_coefficient=1),
                    rpc_timeout=_PATIENCE,
                )
        lease = await self.lease(terms.group, worker.name)
        return lease if lease and lease.worker == worker else None

    async def lease(self, group: str, name: str) -> Lease | None:
        async with self._asking(or_gone=True) as client:
            found = await client.get_activity_handle(f"{group}/{name}").describe(
                include_input=True, rpc_timeout=_PATIENCE
            )
            if found.status is ActivityExecutionStatus.RUNNING and (given := await found.input()):
                # One of another version may read differently. It ends as soon as it hears of this hub's.
                with suppress(ValueError):
                    return Lease(found.activity_id, found.activity_run_id or "", decode(Declaration, given[0]))
        return None

    async def members(self, group: str) -> list[str]:
        """By name. The list may lag behind by a moment."""
        async with self._asking() as client:
            query = f"ActivityType = '{LEASE}' AND ExecutionStatus = 'Running'"
            ids = [each.activity_id async for each in client.list_activities(query, rpc_timeout=_PATIENCE)]
        return [each.removeprefix(f"{group}/") for each in ids if each.startswith(f"{group}/")]

    async def outlast(self, lease: Lease) -> bool:
        """Returns when the lease has ended, and says whether it lapsed."""
        async with self._asking(or_gone=True) as client:
            try:
                await client.get_activity_handle(lease.id, run_id=lease.run).result()
            except ActivityFailureError as error:
                return isinstance(error.cause, exceptions.TimeoutError)
        return False

    async def end(self, lease: Lease, reason: str) -> None:
        async with self._asking(or_gone=True) as client:
            handle = client.get_activity_handle(lease.id, run_id=lease.run)
            await handle.terminate(reason=reason, rpc_timeout=_PATIENCE)

    async def send(self, visit: str, queue: str, terms: WorkerTerms) -> bool:
        """Returns when the visit is over, and says whether the worker took it up and could not reach the hub."""
        async with self._asking() as client:
            try:
                await client.execute_activity(
                    VISIT,
                    visit,
                    id=f"{terms.group}/visit/{visit}",
                    task_queue=queue,
                    id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                    start_to_close_timeout=_FOR_EVER,
                    heartbeat_timeout=timedelta(seconds=terms.lease / 2),
                    schedule_to_start_timeout=timedelta(days=1),
                    retry_policy=RetryPolicy(_SECOND, backoff_coefficient=1, maximum_attempts=_VISIT_ATTEMPTS),
                )
            except ActivityFailureError as error:
                return isinstance(error.cause, exceptions.ApplicationError)
        return False

    @asynccontextmanager
    async def _asking(self, or_gone: bool = False) -> AsyncIterator[Client]:
        """With `or_gone`, an activity that Temporal does not know is no error."""
        self._client = self._client or await self._connect()
        try:
            yield self._client
        except RPCError as error:
            if not (or_gone and error.status is RPCStatusCode.NOT_FOUND):
                raise self._away(error.message, _ADVICE_BY_CAUSE.get(error.status)) from None
        except asyncio.CancelledError:
            # The SDK reports a long poll that the server broke off as a cancellation.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._away("it hung up") from None

    async def _connect(self) -> Client:
        settings = self._settings
        try:
            return await Client.connect(
                settings.temporal,
                namespace=settings.namespace,
                api_key=settings.api_key.get_secret_value() if settings.api_key else None,
                tls=self._tls,
                identity=f"nightdesk-{uuid.uuid4().hex[:8]}",
                connect_timeout=_PATIENCE,
                runtime=_runtime(),
            )
        except (RuntimeError, ValueError) as error:
            raise self._away(str(error)) from None

    def _away(self, cause: str, advice: str | None = None) -> TemporalAway:
        advice = advice or "Check that it runs, and the settings `temporal` and `tls`."
        return TemporalAway(f"Temporal at {self._settings.temporal} cannot be used ({cause[:300]}). {advice}")


@cache
def _runtime() -> Runtime:
    """The SDK's core would print a warning for each retry during an outage."""
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(TelemetryFilter("ERROR", "ERROR"))))


def _tls(settings: TemporalSettings, home: Home) -> TLSConfig | bool:
    def read(key: str, path: Path | None) -> bytes | None:
        try:
            return (home.root / path).read_bytes() if path else None
        except OSError as error:
            raise InputError(f"`{key}` names {error.filename}: {error.strerror}. Name a PEM file.") from None

    if not settings.uses_tls:
        return False
    if settings.tls_key and not (home.root / settings.tls_key).resolve().is_relative_to(home.root.resolve()):
        raise InputError(
            f"Agents could read `tls_key` where it is. Move it into {home.root}, which is hidden from them."
        )
    return TLSConfig(
        server_root_ca_cert=read("tls_ca", settings.tls_ca),
        domain=settings.tls_server_name,
        client_cert=read("tls_cert", settings.tls_cert),
        client_private_key=read("tls_key", settings.tls_key),
    )
