"""Runs the checkouts' workflows, and watches whether Temporal answers."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.worker import Worker

from hub.core.clock import Clock
from hub.core.retries import retry
from hub.workers.temporal import RPC_TIMEOUT, Temporal, TemporalUnavailable
from hub.workers.workflow import LONGEST_RUN, CheckoutWorkflow, HostingRequest

log = logging.getLogger(__name__)

_CHECK_SECONDS = 10


@dataclass
class Workflows:
    """Runs the workflow of each checkout. `problem` says why Temporal cannot be used, if it cannot."""

    _temporal: Temporal
    group: str
    _on_change: Callable[[], None]
    _clock: Clock
    problem: str = ""

    async def serve(self) -> None:
        """Executes the workflows' code until it is cancelled."""

        async def poll() -> None:
            client = await self._temporal.client()
            await self._temporal.poll(Worker(client, task_queue=f"{self.group}/hub", workflows=[CheckoutWorkflow]))

        await self._retry(poll)

    async def keep_checking(self) -> None:
        while True:
            await self._retry(self._temporal.check)
            self._set_problem("")
            await self._clock.sleep(_CHECK_SECONDS)

    async def run(self, checkout: str, request: HostingRequest) -> None:
        """Runs the checkout's workflow in place of any earlier run, until it ends or Temporal stops answering."""
        with suppress(TemporalUnavailable, WorkflowFailureError):
            async with self._temporal.connection() as client:
                await client.execute_workflow(
                    CheckoutWorkflow.run,
                    request,
                    id=f"{self.group}/{checkout}",
                    task_queue=f"{self.group}/hub",
                    id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
                    static_summary=request.first_move.reason,
                    execution_timeout=LONGEST_RUN,
                    rpc_timeout=RPC_TIMEOUT,
                )

    async def _retry(self, request: Callable[[], Awaitable[None]]) -> None:
        await retry(request, self._clock.sleep, on=TemporalUnavailable, pause=lambda _: 1, on_failure=self._set_problem)

    def _set_problem(self, problem: object) -> None:
        if bool(problem) != bool(self.problem):
            log.warning("%s", problem or "Temporal answers again.")
            self.problem = str(problem)
            self._on_change()
