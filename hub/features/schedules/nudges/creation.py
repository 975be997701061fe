"""Turns a request into a stored nudge."""

from zoneinfo import ZoneInfo

from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.core.errors import InputError
from hub.core.markup import counted
from hub.engine.policy.spending import dollars
from hub.features.schedules.models import Job, JobStatus, JobType
from hub.features.schedules.nudges.kinds import NUDGE_JOB, NudgeSpec
from hub.features.schedules.requests import NewNudge
from hub.features.schedules.scheduling.jobs import (
    LIVE,
    ConfirmedJob,
    JobAuthor,
    JobStore,
    lowest_limit,
    name_of,
    require_control,
)
from hub.features.schedules.times.formatting import format_time
from hub.features.schedules.times.grammar import parse_length
from hub.store.transactions import atomic


class NudgeCreator:
    """This class checks a request for a nudge, and stores the job. It replaces the thread's earlier nudge."""

    def __init__(self, jobs: JobStore, clock: Clock) -> None:
        self._jobs = jobs
        self._clock = clock

    async def add(self, author: JobAuthor, request: NewNudge) -> ConfirmedJob:
        if not request.goal:
            raise InputError("Name the goal, such as `!nudge get the import tests to pass`.")
        if author.derived:
            raise InputError("A turn that no person asked for cannot start a nudge. Ask the person to.")
        goal = await self._jobs.apply_hooks(author.asker, request.goal)
        job = await self._create(author, request, goal)
        return ConfirmedJob(job, self._confirmation(job))

    @atomic
    async def _create(self, author: JobAuthor, request: NewNudge, goal: str) -> Job:
        asker = author.asker
        idle = parse_length(request.idle)
        total_time = parse_length(request.time)
        if total_time <= idle:
            raise InputError("The loop's time would be up before its first step. Raise `--time`, or lower `--idle`.")
        ends_at = self._clock.now() + total_time
        in_thread = Job.filter(address=asker.address, kind=JobType.NUDGE, status__in=LIVE)
        for earlier in await in_thread.exclude(key=asker.key):
            require_control(asker, earlier)
            await self._jobs.halt(earlier, JobStatus.ENDED, "a new goal has taken its place.")
        session = await self._jobs.conversation_for(author)
        usd = lowest_limit(request.usd, author.max_usd)
        spec = NudgeSpec(session=session.id, idle=idle.total_seconds(), turns=request.turns, usd=usd)
        return await self._jobs.create(author, NUDGE_JOB.of(spec), goal, f"every {request.idle}", ends_at=ends_at)

    def _confirmation(self, job: Job) -> str:
        spec = NUDGE_JOB.spec(job)
        limits = counted(spec.turns, "turn")
        if spec.usd:
            limits += f" or {dollars(spec.usd)}"
        end = format_time(job.ends_at or job.created_at, ZoneInfo(job.zone), self._clock.now())
        return (
            f"{name_of(job)} is on: this session is asked for the next step whenever it has been idle for "
            f"{format_duration(spec.idle)}. It stops at the goal, after {limits}, "
            f"or {end} ({job.zone}). `!nudge stop` ends it."
        )
