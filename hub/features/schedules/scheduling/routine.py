"""What each kind of job does when its time comes, and when a run of it ends."""

from abc import ABC, abstractmethod

from hub.core.turns import UNFINISHED
from hub.engine.engine import Engine
from hub.engine.turns.run import TurnRun
from hub.features.schedules.models import Job, JobRun, JobStatus, RunStatus
from hub.features.schedules.scheduling.jobs import Jobs
from hub.features.schedules.scheduling.runs import Runs, status_of
from hub.store.models import Turn
from hub.store.transactions import atomic


class Routine(ABC):
    """The scheduler makes one call at a time for a job. A call may be cut off by a crash, and is then made again."""

    def __init__(self, engine: Engine, jobs: Jobs, runs: Runs) -> None:
        self.engine = engine
        self.jobs = jobs
        self.runs = runs
        self.clock = engine.clock

    @abstractmethod
    async def fire(self, job: Job, running: JobRun | None) -> None:
        """Must move the job's next time on, or halt it. A `NightdeskError` counts as a failed run."""

    @abstractmethod
    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        """Must finish the run. The job may have been paused or removed meanwhile."""

    async def look_after(self, job: Job, run: JobRun) -> None:
        turn = await Turn.get(id=run.turn).select_related("session")
        if turn.status not in UNFINISHED:
            if turn.session.conversation is None and turn.session.checkout_id == job.checkout:
                await self.engine.runner.close_session(turn.session_id, forget=True)
            await self.settle(job, run, turn)

    @atomic
    async def conclude(self, job: Job, run: JobRun, status: RunStatus, detail: str, usd: float | None = None) -> None:
        await self.runs.finish(run, status, detail, usd)
        if job.status is not JobStatus.ENDED and job.next_at is None:
            await self.jobs.change(job, status=JobStatus.ENDED, reason=f"its one run is over ({status}).")
        elif status is RunStatus.FAILED:
            await self.jobs.count_failure(job, detail)
        elif status is RunStatus.COMPLETED and job.failures:
            await self.jobs.change(job, failures=0)

    async def conclude_as(self, turn: Turn, job: Job, run: JobRun) -> None:
        await self.conclude(job, run, status_of(turn), turn.detail, turn.cost_usd)


def left_work(run: TurnRun) -> bool:
    """Such a run has something to report, whatever its agent says."""
    return bool(run.on_commit or (run.snapshot and run.snapshot.changed))
