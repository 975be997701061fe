"""Wakes each job when its time has come or its run has ended. The rows say what is to be done."""

import asyncio
from contextlib import nullcontext
from datetime import timedelta
from zoneinfo import ZoneInfo

from hub.core.errors import NightdeskError
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.turns import UNFINISHED
from hub.engine.engine import Engine
from hub.features.campaigns.api import CampaignChanged
from hub.features.schedules.models import Job, JobKind, JobRun, JobStatus, RunStatus
from hub.features.schedules.scheduling.alarm import Alarm
from hub.features.schedules.scheduling.jobs import LIVE, Changed, Jobs, name_of
from hub.features.schedules.scheduling.routine import Routine
from hub.features.schedules.scheduling.runs import Runs
from hub.features.schedules.times.grammar import counts_elapsed_time, parse_schedule
from hub.store.models import Turn
from hub.store.timekeeping import LONGEST_GAP
from hub.store.transactions import atomic

_AT_ONCE = 4
"""Jobs that are started side by side, so that thousands which fall due together leave the database to chat too."""


class Scheduler:
    def __init__(self, engine: Engine) -> None:
        self._clock = clock = engine.clock
        self.jobs = Jobs(engine, self._expect)
        self.runs = Runs(engine, self.jobs)
        self.routines: dict[JobKind, Routine] = {}
        self._lanes: Lanes[str] = Lanes("schedule", self._attend, clock)
        self._ticks: Lanes[str] = Lanes("tick", self._tick, clock)
        self._alarm = Alarm(clock, lambda: self._ticks.wake("all jobs"), self._went_back)
        self._set_back = timedelta()
        self._waiting_for_clock: set[str] = set()
        self._room = asyncio.Semaphore(_AT_ONCE)
        engine.events.subscribe(TurnFinished, self._turn_finished)
        engine.events.subscribe(CampaignChanged, self._campaign_changed)
        engine.timekeeper.on_settled.append(self._clock_settled)
        engine.services.append(self)

    async def start(self) -> None:
        now = self.runs.up_since = self._clock.now()
        for job in await Job.filter(changed_at__gt=now, status__in=LIVE):
            await self._rewind(job, job.changed_at - now)
        for run in await JobRun.filter(status=RunStatus.RUNNING):
            if run.turn and (turn := await Turn.get_or_none(id=run.turn, status__in=UNFINISHED)):
                self.runs.follow(run, turn)
            else:
                self._lanes.wake(run.job_id)
        for job in await Job.filter(run_now=True):
            self._expect(job)
        self._alarm.set(now)

    async def close(self) -> None:
        for part in (self._ticks, self._lanes, self.runs.deadlines):
            await part.close()
        self._alarm.stop()

    def _expect(self, job: Job) -> None:
        if job.run_now:
            self._lanes.wake(job.id)
        if job.status is JobStatus.ACTIVE:
            self._alarm.set(job.next_at)

    def _turn_finished(self, event: TurnFinished) -> None:
        if job_id := self.runs.job_of_turn.pop(event.turn, None):
            self.runs.deadlines.end(event.turn)
            self._lanes.wake(job_id)

    async def _campaign_changed(self, event: CampaignChanged) -> None:
        for run in await JobRun.filter(status=RunStatus.RUNNING, turn=None):
            if run.campaign in (None, event.campaign):
                self._lanes.wake(run.job_id)

    def _clock_settled(self) -> None:
        while self._waiting_for_clock:
            self._lanes.wake(self._waiting_for_clock.pop())
        self._ticks.wake("all jobs")

    def _went_back(self, by: timedelta) -> None:
        self._set_back += by
        self._ticks.wake("all jobs")

    async def _tick(self, key: str) -> None:
        if by := self._set_back:
            await self._rewind_all(by)
            self._set_back -= by
        now = self._clock.now()
        active = Job.filter(status=JobStatus.ACTIVE)
        for (job_id,) in await active.filter(next_at__lte=now).order_by("next_at").values_list("id"):
            self._lanes.wake(job_id)
        if first := await active.filter(next_at__gt=now).order_by("next_at").first():
            self._alarm.set(first.next_at)

    @atomic
    async def _rewind_all(self, by: timedelta) -> None:
        for job in await Job.filter(status__in=LIVE):
            await self._rewind(job, by)

    async def _rewind(self, job: Job, by: timedelta) -> None:
        """The clock was set back. An interval keeps its length, and a time of day is looked for anew."""
        now = self._clock.now()
        if by > LONGEST_GAP and job.changed_at <= now:
            # It waited while the clock was far ahead, so its times are still the real ones.
            return
        if job.next_at and counts_elapsed_time(job.schedule):
            await self.jobs.change(job, next_at=job.next_at - by, ends_at=job.ends_at and job.ends_at - by)
        elif job.next_at and job.repeats:
            times = parse_schedule(job.schedule, ZoneInfo(job.zone), now)
            taken = {run.due_at for run in await JobRun.filter(job=job, due_at__gt=now)}
            time = times.after(now)
            while time and time in taken:
                time = times.after(time)
            await self.jobs.change(job, next_at=min(time or job.next_at, job.next_at))

    async def _attend(self, job_id: str) -> None:
        async with self._room:
            job = await Job.get(id=job_id)
        if self.jobs.waits_for_clock(job):
            self._waiting_for_clock.add(job_id)
            return
        try:
            # A probe may take a minute, and must not hold up a job that is due.
            async with nullcontext() if job.kind is JobKind.WATCH else self._room:
                await self._step(job, self.routines[job.kind])
        except Changed:
            self._lanes.wake(job_id)

    async def _step(self, job: Job, routine: Routine) -> None:
        if running := await self.runs.open_run(job):
            await routine.look_after(job, running)
            running = await self.runs.open_run(job)
        if not (job.run_now or self.jobs.is_due(job)):
            return
        if obstacle := self.jobs.obstacle(job):
            await self.jobs.halt(job, JobStatus.PAUSED, obstacle)
            return
        try:
            await routine.fire(job, running)
        except Changed:
            raise
        except NightdeskError as error:
            await self._misfire(job.id, routine, str(error))

    @atomic
    async def _misfire(self, job_id: str, routine: Routine, why: str) -> None:
        job = await Job.get(id=job_id)
        run = await self.runs.record(job)
        await self.jobs.advance(job)
        await self.jobs.tell(job, f"{name_of(job)} could not run. {why}")
        await routine.conclude(job, run, RunStatus.FAILED, why)
