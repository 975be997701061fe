"""A worker's two task queues in Temporal, and the activities that it takes from them."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from hub.workers.temporal import LEASE, VISIT
from hub.workers.wire import Declaration
from hub.workers.worker_side.hub_client import HubError
from hub.workers.worker_side.stays import Stays

_BEATS_IN_A_LEASE = 6
_MOST_ERRANDS = 1000


def _expected(failure: str) -> ApplicationError:
    """The SDK logs no traceback for it."""
    return ApplicationError(failure, category=ApplicationErrorCategory.BENIGN)


def pollers(client: Client, declared: Declaration, stays: Stays, lease: float) -> tuple[Worker, Worker]:
    beat = lease / _BEATS_IN_A_LEASE

    async def beat_until(end: asyncio.Future[None]) -> None:
        try:
            while not end.done():
                activity.heartbeat()
                await asyncio.wait([end], timeout=beat)
        except asyncio.CancelledError:
            raise _expected("Temporal has ended this attempt, or the worker is stopping.") from None

    @activity.defn(name=LEASE)
    async def hold_lease(declaration: str) -> None:
        await beat_until(asyncio.get_running_loop().create_future())

    @activity.defn(name=VISIT)
    async def host(visit: str) -> None:
        await beat_until(stay := stays.host(visit))
        if not stay.cancelled() and (error := stay.exception()):
            if isinstance(error, HubError):
                raise _expected("The hub cannot be reached.")
            raise error

    poller = partial(Worker, client, max_heartbeat_throttle_interval=timedelta(seconds=beat))
    activities: list[Callable[[str], Awaitable[None]]] = [hold_lease, host]
    return (
        # Each poll that a frozen worker leaves open would be handed its lease once more.
        poller(
            task_queue=declared.queue,
            activities=activities,
            max_concurrent_activities=_MOST_ERRANDS,
            max_concurrent_activity_task_polls=1,
        ),
        poller(task_queue=declared.seats, activities=[host], max_concurrent_activities=declared.capacity),
    )
