"""The workflow that keeps one checkout on a worker. The hub runs it, and workers run its one activity.

Temporal sees names, random ids and the reasons for each move. It sees no prompt, code or secret.
"""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

HOST_CHECKOUT = "host_checkout"
LONGEST_RUN = timedelta(days=1)
"""The hub starts a new run if one ends while it is needed, so a run that is old or long can simply end."""
_LONGEST_ANSWER = timedelta(seconds=15)


def own_queue(group: str, worker: str) -> str:
    return f"{group}/worker/{worker}"


@dataclass(frozen=True)
class Move:
    """Says where a checkout goes next, and why."""

    reason: str
    worker: str = ""
    """The worker that is asked first. If it is empty, the checkout goes to the shared queue."""
    is_final: bool = False
    """Whether the hub needs the checkout no longer."""


@dataclass(frozen=True)
class HostingRequest:
    """The workflow's input. `lease` is in seconds."""

    hosting: str
    group: str
    queue: str
    lease: float
    first_attempt: int
    first_move: Move


@dataclass(frozen=True)
class Offer:
    """The activity's input. The hub accepts an attempt only if it has accepted no later one."""

    hosting: str
    attempt: int


@workflow.defn(name="checkout", sandboxed=False)
class CheckoutWorkflow:
    """Offers a checkout to one worker after another, for as long as the hub needs it."""

    @workflow.run
    async def run(self, request: HostingRequest) -> str:
        move = request.first_move
        attempt = request.first_attempt
        while not (move.is_final or workflow.info().is_continue_as_new_suggested()):
            move = await self._offer(request, attempt, move)
            attempt += 1
        return move.reason

    async def _offer(self, request: HostingRequest, attempt: int, move: Move) -> Move:
        """Runs one attempt. The lease's last part is for a silent worker's return, and the rest for noticing it."""
        lease = timedelta(seconds=request.lease)
        time_to_answer = min(lease / 2, _LONGEST_ANSWER)
        try:
            next_move: Move = await workflow.execute_activity(
                HOST_CHECKOUT,
                Offer(request.hosting, attempt),
                result_type=Move,
                task_queue=own_queue(request.group, move.worker) if move.worker else request.queue,
                summary=move.reason,
                schedule_to_start_timeout=time_to_answer if move.worker else None,
                start_to_close_timeout=LONGEST_RUN,
                heartbeat_timeout=lease - time_to_answer,
                retry_policy=RetryPolicy(maximum_attempts=1),
            )
        except exceptions.ActivityError as error:
            if not isinstance(error.cause, exceptions.TimeoutError):
                await workflow.sleep(1)
                return Move(f"{error.identity} failed. Its log has the cause.")
            if error.cause.last_heartbeat_details:
                # An outage of Temporal looks the same as a dead worker, so that worker is asked again first.
                [worker] = error.cause.last_heartbeat_details
                return Move(f"Nothing was heard from {worker}, so it is asked again.", worker)
            return Move(f"{move.worker or 'A worker'} did not answer, so any other may take over.")
        return next_move
