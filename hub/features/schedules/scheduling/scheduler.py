"""Wakes each job when it is due or its run has ended."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from zoneinfo import ZoneInfo

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.turns import UNFINISHED
from hub.features.campaigns.api import CampaignChanged
from hub.features.schedules.models import Job, JobRun, JobStatus, RunStatus
from hub.features.schedules.scheduling.alarm import Alarm
from hub.features.schedules.scheduling.handler import JobHandler, JobRegistration
from hub.features.schedules.scheduling.jobs import LIVE, JobStore, StaleJob, name_of
from hub.features.schedules.scheduling.runs import JobRuns
from hub.features.schedules.times.grammar import counts_elapsed_time, parse_schedule
from hub.store.models import Turn
from hub.store.timekeeping import LONGEST_GAP, Timekeeper
from hub.store.transactions import atomic

_MAX_CONCURRENT = 4
"""How many jobs are started at once. Thousands that fall due together must leave the database free for chat."""


class Scheduler:
    """The scheduler calls each job's handler at the right times.

    Waking a job only makes the scheduler read its rows, which say what is to be done. So an extra wake does no harm.
    """

    def __init__(
        self, jobs: JobStore, runs: JobRuns, kinds: Sequence[JobRegistration], timekeeper: Timekeeper, clock: Clock
    ) -> None:
        self._jobs = jobs
        self._runs = runs
        self._kinds = kinds
        self._timekeeper = timekeeper
        self._clock = clock
        self._job_lanes: Lanes[str] = Lanes("schedule", self._process, clock)
        self._scan_lane: Lanes[str] = Lanes("tick", self._scan, clock)
        self._alarm = Alarm(clock, self._request_scan, self._on_clock_set_back)
        self._pending_rewind = timedelta()
        self._waiting_for_clock: set[str] = set()
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT)

    async def start(self) -> None:
        self._timekeeper.on_settled.append(self._on_clock_settled)
        now = self._clock.now()
        self._runs.hub_started_at = now
        # A job that was changed in the future shows that the clock was set back while the hub was down.
        for job in await Job.filter(changed_at__gt=now, status__in=LIVE):
            await self._rewind(job, job.changed_at - now)
        for run in await JobRun.filter(status=RunStatus.RUNNING):
            turn = await Turn.get_or_none(id=run.turn, status__in=UNFINISHED) if run.turn else None
            if turn:
                self._runs.track(run, turn)
            else:
                self._job_lanes.wake(run.job_id)
        for job in await Job.filter(run_now=True):
            self.on_job_changed(job)
        self._alarm.set(now)

    async def close(self) -> None:
        await self._scan_lane.close()
        await self._job_lanes.close()
        await self._runs.deadlines.close()
        self._alarm.stop()

    def on_job_changed(self, job: Job) -> None:
        if job.run_now:
            self._job_lanes.wake(job.id)
        if job.status is JobStatus.ACTIVE:
            self._alarm.set(job.next_at)

    def on_turn_finished(self, event: TurnFinished) -> None:
        if job_id := self._runs.job_of_turn.pop(event.turn, None):
            self._runs.deadlines.end(event.turn)
            self._job_lanes.wake(job_id)

    async def on_campaign_changed(self, event: CampaignChanged) -> None:
        for run in await JobRun.filter(status=RunStatus.RUNNING, turn=None):
            # A run that is still starting its campaign has not stored the campaign's id yet.
            if run.campaign in (None, event.campaign):
                self._job_lanes.wake(run.job_id)

    def _on_clock_settled(self) -> None:
        while self._waiting_for_clock:
            self._job_lanes.wake(self._waiting_for_clock.pop())
        self._request_scan()

    def _on_clock_set_back(self, by: timedelta) -> None:
        self._pending_rewind += by
        self._request_scan()

    def _request_scan(self) -> None:
        self._scan_lane.wake("all jobs")

    async def _scan(self, key: str) -> None:
        """Wakes every job that is due, and sets the alarm for the next one."""
        if by := self._pending_rewind:
            await self._rewind_all(by)
            self._pending_rewind -= by
        now = self._clock.now()
        active = Job.filter(status=JobStatus.ACTIVE)
        for (job_id,) in await active.filter(next_at__lte=now).order_by("next_at").values_list("id"):
            self._job_lanes.wake(job_id)
        if first := await active.filter(next_at__gt=now).order_by("next_at").first():
            self._alarm.set(first.next_at)

    @atomic
    async def _rewind_all(self, by: timedelta) -> None:
        for job in await Job.filter(status__in=LIVE):
            await self._rewind(job, by)

    async def _rewind(self, job: Job, by: timedelta) -> None:
        """Corrects the job's next time after the clock was set back.

        An interval keeps its length. A cron expression gets its next time for which the job has not already run.
        """
        now = self._clock.now()
        if by > LONGEST_GAP and job.changed_at <= now:
            # The job waited while the clock was far ahead, so its times are still the real ones.
            return
        if job.next_at and counts_elapsed_time(job.schedule):
            ends_at = job.ends_at - by if job.ends_at else None
            await self._jobs.change(job, next_at=job.next_at - by, ends_at=ends_at)
        elif job.next_at and job.repeats:
            schedule = parse_schedule(job.schedule, ZoneInfo(job.zone), now)
            already_run = {run.due_at for run in await JobRun.filter(job=job, due_at__gt=now)}
            time = schedule.after(now)
            while time and time in already_run:
                time = schedule.after(time)
            await self._jobs.change(job, next_at=min(time or job.next_at, job.next_at))

    async def _process(self, job_id: str) -> None:
        async with self._slots:
            job = await Job.get(id=job_id)
        if self._jobs.waits_for_clock(job):
            self._waiting_for_clock.add(job_id)
            return
        handlers = {registration.kind.name: registration.handler for registration in self._kinds}
        handler = handlers[job.kind]
        try:
            async with nullcontext() if handler.is_slow else self._slots:
                await self._call_handler(job, handler)
        except StaleJob:
            self._job_lanes.wake(job_id)

    async def _call_handler(self, job: Job, handler: JobHandler) -> None:
        """Finishes the job's run if its work has ended, and then starts the next if the job is due."""
        running = await self._runs.running(job)
        if running:
            await handler.check_run(job, running)
            running = await self._runs.running(job)
        if not (job.run_now or self._jobs.is_due(job)):
            return
        if reason := self._jobs.why_blocked(job):
            await self._jobs.halt(job, JobStatus.PAUSED, reason)
            return
        try:
            await handler.on_due(job, running)
        except StaleJob:
            raise
        except NightdeskError as error:
            await self._record_failed_start(job.id, handler, str(error))

    @atomic
    async def _record_failed_start(self, job_id: str, handler: JobHandler, reason: str) -> None:
        # The job is read again, because the handler's changes to it may have been rolled back.
        job = await Job.get(id=job_id)
        run = await self._runs.record(job)
        await self._jobs.advance(job)
        await self._jobs.notify(job, f"{name_of(job)} could not run. {reason}")
        await handler.finish_run(job, run, RunStatus.FAILED, reason)
