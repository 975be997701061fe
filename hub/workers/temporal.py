"""Talks to Temporal, where the hub and its workers use two kinds of standalone activity.

A *lease* runs for as long as its worker sends heartbeats. Its id holds the worker's name, so the running leases are the
list of workers. An *assignment* has a worker host one checkout. It waits in that worker's task queue until a slot is
free. Temporal's names and the hub's routes call an assignment a "visit".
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
from hub.workers.wire import WorkerDeclaration, WorkerTerms, decode, encode

LEASE_ACTIVITY = "nightdesk-lease"
ASSIGNMENT_ACTIVITY = "nightdesk-visit"
_FOREVER = timedelta(days=3650)
_RPC_TIMEOUT = timedelta(seconds=10)
_SECOND = timedelta(seconds=1)
_ASSIGNMENT_ATTEMPTS = 5
_ADVICE_BY_CAUSE = {
    RPCStatusCode.UNAUTHENTICATED: "Check `api_key` and the certificate.",
    RPCStatusCode.PERMISSION_DENIED: "Check `api_key`, the certificate and `namespace`.",
    RPCStatusCode.NOT_FOUND: "Check `namespace`.",
    RPCStatusCode.UNIMPLEMENTED: "It must be version 1.31 or later, with activity.enableStandalone on.",
}
T = TypeVar("T")


class TemporalUnavailable(NightdeskError):
    """Temporal cannot be used right now. A later try may succeed."""


@dataclass(frozen=True, slots=True)
class Lease:
    """A lease is the running activity that shows one worker to be alive."""

    id: str
    run: str
    worker: WorkerDeclaration


class Temporal:
    """This client starts, finds and ends the activities for leases and assignments. It connects on first use."""

    def __init__(self, settings: TemporalSettings, home: Home, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._tls = _tls_config(settings, home)
        self._client: Client | None = None

    async def client(self) -> Client:
        async with self._connection() as client:
            return client

    async def retry_until_available(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeats the request every second until Temporal answers."""
        return await retry(request, self._clock.sleep, on=TemporalUnavailable, pause=lambda _: 1)

    async def take_lease(self, terms: WorkerTerms, worker: WorkerDeclaration) -> Lease | None:
        """Starts the worker's lease. Returns None while another process holds that name.

        Half of the lease time is the heartbeat timeout. In the other half, a worker that is alive picks the activity up
        again. That is how a lease survives an outage of Temporal itself.
        """
        half = timedelta(seconds=terms.lease / 2)
        async with self._connection() as client:
            with suppress(exceptions.ActivityAlreadyStartedError):
                await client.start_activity(
                    LEASE_ACTIVITY,
                    encode(WorkerDeclaration, worker),
                    id=f"{terms.group}/{worker.name}",
                    task_queue=worker.queue,
                    start_to_close_timeout=_FOREVER,
                    heartbeat_timeout=half,
                    schedule_to_start_timeout=half,
                    retry_policy=RetryPolicy(_SECOND / 10, backoff_coefficient=1),
                    rpc_timeout=_RPC_TIMEOUT,
                )
        lease = await self.find_lease(terms.group, worker.name)
        return lease if lease and lease.worker == worker else None

    async def find_lease(self, group: str, name: str) -> Lease | None:
        """Returns the running lease of the worker with this name, if there is one."""
        async with self._connection(ignore_not_found=True) as client:
            description = await client.get_activity_handle(f"{group}/{name}").describe(
                include_input=True, rpc_timeout=_RPC_TIMEOUT
            )
            if description.status is ActivityExecutionStatus.RUNNING and (inputs := await description.input()):
                # A worker of another version may use another format. It exits once it sees the hub's version.
                with suppress(ValueError):
                    return Lease(
                        description.activity_id, description.activity_run_id or "", decode(WorkerDeclaration, inputs[0])
                    )
        return None

    async def worker_names(self, group: str) -> list[str]:
        """Returns the names of the workers that hold a lease. The list may lag behind by a moment."""
        async with self._connection() as client:
            query = f"ActivityType = '{LEASE_ACTIVITY}' AND ExecutionStatus = 'Running'"
            ids = [each.activity_id async for each in client.list_activities(query, rpc_timeout=_RPC_TIMEOUT)]
        return [each.removeprefix(f"{group}/") for each in ids if each.startswith(f"{group}/")]

    async def wait_for_lease_end(self, lease: Lease) -> bool:
        """Waits until the lease has ended. Returns True if it timed out."""
        async with self._connection(ignore_not_found=True) as client:
            try:
                await client.get_activity_handle(lease.id, run_id=lease.run).result()
            except ActivityFailureError as error:
                return isinstance(error.cause, exceptions.TimeoutError)
        return False

    async def end_lease(self, lease: Lease, reason: str) -> None:
        async with self._connection(ignore_not_found=True) as client:
            handle = client.get_activity_handle(lease.id, run_id=lease.run)
            await handle.terminate(reason=reason, rpc_timeout=_RPC_TIMEOUT)

    async def run_assignment(self, assignment: str, queue: str, terms: WorkerTerms) -> bool:
        """Queues an assignment and waits for its end. Returns True if its worker could not reach the hub."""
        async with self._connection() as client:
            try:
                await client.execute_activity(
                    ASSIGNMENT_ACTIVITY,
                    assignment,
                    id=f"{terms.group}/visit/{assignment}",
                    task_queue=queue,
                    id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                    start_to_close_timeout=_FOREVER,
                    heartbeat_timeout=timedelta(seconds=terms.lease / 2),
                    schedule_to_start_timeout=timedelta(days=1),
                    retry_policy=RetryPolicy(_SECOND, backoff_coefficient=1, maximum_attempts=_ASSIGNMENT_ATTEMPTS),
                )
            except ActivityFailureError as error:
                return isinstance(error.cause, exceptions.ApplicationError)
        return False

    @asynccontextmanager
    async def _connection(self, ignore_not_found: bool = False) -> AsyncIterator[Client]:
        """Yields the client, and turns the SDK's errors into `TemporalUnavailable`.

        With `ignore_not_found`, an activity that Temporal does not know ends the block with no error.
        """
        self._client = self._client or await self._connect()
        try:
            yield self._client
        except RPCError as error:
            if not (ignore_not_found and error.status is RPCStatusCode.NOT_FOUND):
                raise self._unavailable(error.message, _ADVICE_BY_CAUSE.get(error.status)) from None
        except asyncio.CancelledError:
            # The SDK reports a long poll that the server broke off as a cancellation.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._unavailable("it closed the connection") from None

    async def _connect(self) -> Client:
        settings = self._settings
        try:
            return await Client.connect(
                settings.temporal,
                namespace=settings.namespace,
                api_key=settings.api_key.get_secret_value() if settings.api_key else None,
                tls=self._tls,
                identity=f"nightdesk-{uuid.uuid4().hex[:8]}",
                connect_timeout=_RPC_TIMEOUT,
                runtime=_runtime(),
            )
        except (RuntimeError, ValueError) as error:
            raise self._unavailable(str(error)) from None

    def _unavailable(self, cause: str, advice: str | None = None) -> TemporalUnavailable:
        advice = advice or "Check that it runs, and the settings `temporal` and `tls`."
        return TemporalUnavailable(f"Temporal at {self._settings.temporal} cannot be used ({cause[:300]}). {advice}")


@cache
def _runtime() -> Runtime:
    """Returns a runtime that logs only errors. The default one warns about each retry during an outage."""
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(TelemetryFilter("ERROR", "ERROR"))))


def _tls_config(settings: TemporalSettings, home: Home) -> TLSConfig | bool:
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
