"""Polls a worker's two task queues in Temporal, and runs the activities from them."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from hub.workers.temporal import ASSIGNMENT_ACTIVITY, LEASE_ACTIVITY
from hub.workers.wire import WorkerDeclaration
from hub.workers.worker_side.host import AssignmentHost
from hub.workers.worker_side.hub_client import HubError

_HEARTBEATS_PER_LEASE = 6
_MAX_ACTIVITIES_WITHOUT_SLOT = 1000


def _expected_error(failure: str) -> ApplicationError:
    """Makes an error for which the SDK logs no traceback."""
    return ApplicationError(failure, category=ApplicationErrorCategory.BENIGN)


def pollers(
    client: Client, declaration: WorkerDeclaration, assignment_host: AssignmentHost, lease: float
) -> tuple[Worker, Worker]:
    """Returns two pollers: one for the lease and for assignments that need no slot, and one for turns."""
    interval = lease / _HEARTBEATS_PER_LEASE

    async def heartbeat_until(end: asyncio.Future[None]) -> None:
        try:
            while not end.done():
                activity.heartbeat()
                await asyncio.wait([end], timeout=interval)
        except asyncio.CancelledError:
            raise _expected_error("Temporal has ended this attempt, or the worker is stopping.") from None

    @activity.defn(name=LEASE_ACTIVITY)
    async def hold_lease(encoded_declaration: str) -> None:
        await heartbeat_until(asyncio.get_running_loop().create_future())

    @activity.defn(name=ASSIGNMENT_ACTIVITY)
    async def host(assignment: str) -> None:
        task = assignment_host.host(assignment)
        await heartbeat_until(task)
        if not task.cancelled() and (error := task.exception()):
            if isinstance(error, HubError):
                raise _expected_error("The hub cannot be reached.")
            raise error

    poller = partial(Worker, client, max_heartbeat_throttle_interval=timedelta(seconds=interval))
    activities: list[Callable[[str], Awaitable[None]]] = [hold_lease, host]
    return (
        # Only one poll is open at a time. Each poll that a frozen worker left open would be handed its lease again.
        poller(
            task_queue=declaration.queue,
            activities=activities,
            max_concurrent_activities=_MAX_ACTIVITIES_WITHOUT_SLOT,
            max_concurrent_activity_task_polls=1,
        ),
        poller(task_queue=declaration.turn_queue, activities=[host], max_concurrent_activities=declaration.capacity),
    )
