"""A job's runs: each is a turn on the one road, or a campaign, and leaves a line of history."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from hub.core.errors import NightdeskError
from hub.core.turns import Asker, TurnStatus
from hub.engine.engine import Engine
from hub.engine.turns.outcome import Reason
from hub.engine.turns.run import TurnRun
from hub.features.schedules.models import Job, JobRun, RunStatus
from hub.features.schedules.scheduling.deadlines import Deadlines
from hub.features.schedules.scheduling.jobs import Jobs, name_of
from hub.features.schedules.times.words import say_time
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import after_commit, atomic

HISTORY = 200
"""Runs that are kept of each job."""
_LATE = timedelta(seconds=10)


def status_of(turn: Turn) -> RunStatus:
    if turn.status is TurnStatus.COMPLETED:
        return RunStatus.COMPLETED
    return RunStatus.STOPPED if turn.reason in (Reason.ASKED, Reason.STEERED) else RunStatus.FAILED


def asker_for(job: Job, run: JobRun) -> Asker:
    return replace(job.asker, key=f"job:{job.id}:{run.number}")


class Runs:
    def __init__(self, engine: Engine, jobs: Jobs) -> None:
        self._engine = engine
        self._jobs = jobs
        self._clock = engine.clock
        self.deadlines = Deadlines(engine)
        self.job_of_turn: dict[int, str] = {}
        self.up_since = engine.clock.now()

    async def open_run(self, job: Job) -> JobRun | None:
        return await JobRun.filter(job=job, status=RunStatus.RUNNING).first()

    @atomic
    async def record(self, job: Job) -> JobRun:
        """Call it before the job is advanced, while its time is still the one that fell due."""
        now = self._clock.now()
        due = job.next_at if job.next_at and self._jobs.is_due(job) else now
        await self._jobs.change(job, runs=job.runs + 1)
        await JobRun.filter(job=job, number__lte=job.runs - HISTORY).exclude(status=RunStatus.RUNNING).delete()
        late = due < self.up_since <= now or now - due > _LATE
        return await JobRun.create(job=job, number=job.runs, due_at=due, late=late, by_hand=job.run_now, started_at=now)

    def label(self, job: Job, run: JobRun) -> str:
        if not run.late:
            return f"{name_of(job)}."
        return f"{name_of(job)} ran late: it was due {say_time(run.due_at, ZoneInfo(job.zone), self._clock.now())}."

    @atomic
    async def submit(
        self, job: Job, run: JobRun, session: Session, kind: str, prompt: str, data: dict[str, Any], **more: Any
    ) -> None:
        limits: dict[str, Any] = {"max_seconds": job.max_seconds, "max_usd": job.max_usd}
        turn = await self._engine.queue.submit(
            session,
            asker_for(job, run),
            prompt,
            kind=kind,
            data=data | {"job": job.id},
            mode=self._jobs.mode_of(job),
            **limits | more,
        )
        await JobRun.filter(id=run.id).update(turn=turn.id)
        after_commit(lambda: self.follow(run, turn))

    def follow(self, run: JobRun, turn: Turn) -> None:
        self.job_of_turn[turn.id] = run.job_id
        self.deadlines.start(run, turn)

    async def finish(self, run: JobRun, status: RunStatus, detail: str = "", cost_usd: float | None = None) -> None:
        detail = self._engine.redactor.mask(detail)
        await JobRun.filter(id=run.id).update(
            status=status, detail=detail, cost_usd=cost_usd, finished_at=self._clock.now()
        )

    @atomic
    async def own_session(self, job: Job) -> Session:
        """A fresh one. It takes over the last run's checkout, unless that run left work on its branch."""
        last = await CheckoutRow.get_or_none(id=job.checkout) if job.checkout else None
        is_clean = last and last.commit in (None, last.base_commit)
        session = await self._engine.sessions.open(
            job.asker, workspace=job.workspace, agent=job.agent, checkout=last if is_clean else None
        )
        await self._jobs.change(job, checkout=session.checkout_id)
        return session

    async def catch_up(self, run: TurnRun) -> None:
        """Brings a checkout that was taken over to the present base."""
        checkout = run.session.checkout
        if checkout.branch and checkout.id != run.session.id and run.turn.attempt == 1:
            await self._engine.prompter.prepare(run)
            try:
                await self._engine.checkouts.sync(checkout)
            except NightdeskError as error:
                raise NightdeskError(f"This run did not start, as its base could not be updated. {error}") from None
