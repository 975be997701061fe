"""Listing, pausing, resuming, running and removing jobs of every kind."""

from zoneinfo import ZoneInfo

from tortoise.expressions import Q
from tortoise.queryset import QuerySet

from hub.core.errors import InputError
from hub.core.markup import beginning, code_span, literal, shorten
from hub.core.turns import Asker, Audience, Trust
from hub.engine.engine import Engine
from hub.engine.http.routing import NotFound
from hub.features.schedules.models import Job, JobKind, JobRun, JobStatus
from hub.features.schedules.requests import Action
from hub.features.schedules.scheduling.jobs import LIVE, Jobs, Made, chat_of, name_of, require_say
from hub.features.schedules.scheduling.runs import Runs
from hub.features.schedules.times.words import say_next, say_time
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.transactions import atomic

_WAITS_FOR_CLOCK = "waits until the operator corrects the hub's date, or runs `nightdesk clock confirm`"
_LISTED = 30


def visible_to(asker: Asker) -> QuerySet[Job]:
    """Those of this chat, and in private also one's own from elsewhere. The operator sees them all."""
    here = Q(chat=chat_of(asker.address))
    # Text from outside may be what is asking.
    if asker.trust is Trust.UNTRUSTED:
        return Job.filter(here)
    if asker.address.channel in LOCAL_CHANNELS:
        return Job.all()
    return Job.filter(here | Q(owner=asker.person) if asker.audience is Audience.PRIVATE and asker.person else here)


class Control:
    def __init__(self, engine: Engine, jobs: Jobs, runs: Runs) -> None:
        self._jobs = jobs
        self._runs = runs
        self._clock = engine.clock
        self._mask = engine.redactor.mask

    async def find(self, asker: Asker, job_id: str) -> Job:
        wanted = job_id.strip("` ").lower()
        if not (job := wanted.isalnum() and await visible_to(asker).get_or_none(id=wanted[:16])):
            raise NotFound(f"There is no job {code_span(beginning(job_id, 40))} here. `!cron list` shows their ids.")
        return job

    @atomic
    async def act(self, asker: Asker, job_id: str, action: Action) -> Made:
        """A run that has begun goes on, whatever is done to its job."""
        job = await self.find(asker, job_id)
        by = literal(asker.name) or "someone"
        require_say(asker, job)
        if job.status is JobStatus.ENDED:
            if action != "remove":
                raise InputError(f"{name_of(job)} has ended: {job.reason} Make a new one.")
            return Made(job, f"{name_of(job)} has ended: {job.reason}")
        match action:
            case "remove":
                await self._jobs.change(job, status=JobStatus.ENDED, reason=f"{by} removed it.", run_now=False)
                return Made(job, f"{name_of(job)} is removed.")
            case "pause":
                await self._jobs.change(job, status=JobStatus.PAUSED, reason=f"{by} paused it.", run_now=False)
                return Made(job, f"{name_of(job)} is paused. `!cron resume {job.id}` starts it again.")
            case "resume":
                return Made(job, await self._resume(job))
            case "run":
                return Made(job, await self._run(job, asker.key))

    async def listing(self, asker: Asker, kind: JobKind | None = None) -> str:
        jobs = visible_to(asker).filter(status__in=LIVE)
        jobs = jobs.filter(kind=kind) if kind else jobs
        lines = [f"- {self._line(job)}" for job in await jobs.order_by("created_at").limit(_LISTED)]
        if (more := await jobs.count() - _LISTED) > 0:
            lines.append(f"\nAnd {more:,} more, which `nightdesk cron list` shows.")
        return "\n".join(lines) or f"There is no {kind or 'job'} here."

    async def history(self, asker: Asker, job_id: str) -> str:
        job = await self.find(asker, job_id)
        now = self._clock.now()
        lines = [
            f"- Run {run.number}, due {say_time(run.due_at, ZoneInfo(job.zone), now)}: "
            f"{run.status}{', late' if run.late else ''}. {literal(shorten(run.detail, 200))}"
            for run in await JobRun.filter(job=job).order_by("-number").limit(_LISTED)
        ]
        return "\n".join([self._line(job), *(lines or ["It has not run yet."])])

    async def _resume(self, job: Job) -> str:
        """What fell due during the pause is not made up for, unless it was the job's only run."""
        self._require_clear(job)
        now = self._clock.now()
        was_missed = job.status is JobStatus.PAUSED and job.next_at and job.next_at <= now
        next_at = job.next_at
        if was_missed and not self._jobs.waits_for_clock(job):
            next_at = self._jobs.following(job) or next_at
        await self._jobs.change(job, status=JobStatus.ACTIVE, reason="", failures=0, next_at=next_at)
        when = f" Next run: {say_next([max(next_at, now)], ZoneInfo(job.zone), now)}." if next_at else ""
        if self._jobs.waits_for_clock(job):
            when = f" It {_WAITS_FOR_CLOCK}."
        return f"{name_of(job)} is active.{when}"

    async def _run(self, job: Job, key: str) -> str:
        if job.state.get("asked") != key:
            self._require_clear(job)
            if self._jobs.waits_for_clock(job):
                raise InputError(f"{name_of(job)} {_WAITS_FOR_CLOCK}.")
            if job.kind is JobKind.WATCH and job.status is JobStatus.PAUSED:
                raise InputError(f"{name_of(job)} is paused. Resume it first.")
            if job.run_now or await self._runs.open_run(job):
                raise InputError(f"{name_of(job)} is running, and runs never overlap. Wait for it to finish.")
            await self._jobs.change(job, run_now=True, state=job.state | {"asked": key})
        return f"{name_of(job)} runs now, and answers where it was set up."

    def _require_clear(self, job: Job) -> None:
        if obstacle := self._jobs.obstacle(job):
            raise InputError(f"{name_of(job)} cannot run: {obstacle} Remove it, and make a new one.")

    def _line(self, job: Job) -> str:
        text = self._mask(job.text)
        what = text if job.kind is JobKind.WATCH else literal(shorten(text, 80))
        if job.status is not JobStatus.ACTIVE:
            state = f"{job.status}: {job.reason}"
        elif self._jobs.waits_for_clock(job):
            state = _WAITS_FOR_CLOCK
        elif job.next_at:
            state = f"next {say_next([job.next_at], ZoneInfo(job.zone), self._clock.now())}"
        else:
            state = "running"
        return " · ".join(filter(None, [f"`{job.id}` {job.kind}", code_span(job.schedule), what, state]))
