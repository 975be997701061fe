"""A goal loop: whenever its session has been idle for a while, it is asked for the next step."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from hub.core.durations import format_duration
from hub.core.errors import InputError
from hub.core.markup import counted, shorten
from hub.core.turns import UNFINISHED
from hub.engine.policy.budgets import OUT_OF_BUDGET
from hub.engine.policy.spending import dollars
from hub.engine.turns.outcome import Reason
from hub.features.schedules.models import Job, JobKind, JobRun, JobStatus, RunStatus
from hub.features.schedules.nudges.step import CLAIMED, NUDGE, PROVEN, UNCHANGED
from hub.features.schedules.requests import NewNudge
from hub.features.schedules.scheduling.jobs import LIVE, MOST_FAILURES, Made, Maker, name_of, require_say
from hub.features.schedules.scheduling.routine import Routine
from hub.features.schedules.scheduling.runs import status_of
from hub.features.schedules.times.grammar import parse_length
from hub.features.schedules.times.words import say_time
from hub.store.models import Session, Turn
from hub.store.transactions import atomic

MOST_STALLS = 2
"""Steps in a row that may be just like the one before."""
_LEAST_TIME = 60
"""Seconds that a step is given, however little is left."""


class Nudges(Routine):
    async def add(self, maker: Maker, request: NewNudge) -> Made:
        if not request.goal:
            raise InputError("Name the goal, such as `!nudge get the import tests to pass`.")
        if maker.derived:
            raise InputError("A turn that no person asked for cannot start a nudge. Ask the person to.")
        job = await self._create(maker, request, await self.jobs.screened(maker.asker, request.goal))
        limits = [counted(request.turns, "turn"), *([dollars(job.spec["usd"])] if job.spec["usd"] else [])]
        end = say_time(job.ends_at or job.created_at, ZoneInfo(job.zone), self.clock.now())
        return Made(
            job,
            f"{name_of(job)} is on: this session is asked for the next step whenever it has been idle for "
            f"{format_duration(job.spec['idle'])}. It stops at the goal, after {' or '.join(limits)}, "
            f"or {end} ({job.zone}). `!nudge stop` ends it.",
        )

    @atomic
    async def _create(self, maker: Maker, request: NewNudge, goal: str) -> Job:
        asker = maker.asker
        now = self.clock.now()
        idle = parse_length(request.idle)
        if parse_length(request.time) <= idle:
            raise InputError("The loop's time would be up before its first step. Give more time, or less idling.")
        here = Job.filter(address=asker.address, kind=JobKind.NUDGE, status__in=LIVE)
        for earlier in await here.exclude(key=asker.key):
            require_say(asker, earlier)
            await self.jobs.halt(earlier, JobStatus.ENDED, "a new goal has taken its place.")
        session = await self.jobs.conversation_for(maker)
        usd = min(filter(None, [request.usd, maker.max_usd]), default=None)
        return await self.jobs.create(
            maker,
            JobKind.NUDGE,
            goal,
            f"every {request.idle}",
            spec={"session": session.id, "idle": idle.total_seconds(), "turns": request.turns, "usd": usd},
            state={"usd": 0, "stalls": 0},
            ends_at=now + parse_length(request.time),
        )

    @atomic
    async def fire(self, job: Job, running: JobRun | None) -> None:
        now = self.clock.now()
        idle = timedelta(seconds=job.spec["idle"])
        session = await Session.get(id=job.spec["session"])
        ends_at = job.ends_at or now
        # A session that was last active in the future has seen the clock set back.
        idle_at = session.active_at + idle if session.active_at <= now else now
        if running:
            await self.jobs.change(job, run_now=False, next_at=now + idle)
        elif session.conversation is None:
            await self.jobs.halt(job, JobStatus.ENDED, "its session was replaced by a new one.")
        elif limit := self._limit(job):
            await self.jobs.halt(job, JobStatus.ENDED, limit)
        elif await Turn.exists(session=session, status__in=UNFINISHED):
            await self.jobs.change(job, run_now=False, next_at=min(now + idle, ends_at))
        elif idle_at > now and not job.run_now:
            await self.jobs.change(job, next_at=min(idle_at, ends_at))
        else:
            run = await self.runs.record(job)
            await self.jobs.change(job, run_now=False, next_at=now + idle)
            left = job.spec["usd"] and job.spec["usd"] - job.state["usd"]
            await self.runs.submit(
                job,
                run,
                session,
                NUDGE,
                job.text,
                {
                    "label": f"{name_of(job)}, step {run.number} of {job.spec['turns']}.",
                    "first_files": job.state.get("first_files"),
                },
                context=job.state.get("findings", ""),
                max_seconds=min(job.max_seconds, max((ends_at - now).total_seconds(), _LEAST_TIME)),
                max_usd=min(filter(None, [left, job.max_usd]), default=None),
            )

    @atomic
    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        status = status_of(turn)
        trace = turn.data.get("trace")
        await self.runs.finish(run, status, turn.detail, turn.cost_usd)
        if job.status is JobStatus.ENDED:
            return
        await self.jobs.remember(
            job,
            usd=job.state["usd"] + (turn.cost_usd or 0),
            stalls=job.state["stalls"] + 1 if trace and trace == job.state.get("trace") else 0,
            trace=trace,
            first_files=turn.data.get("first_files"),
            findings=turn.data.get("findings", ""),
        )
        broke = status is RunStatus.FAILED and not trace
        await self.jobs.change(job, failures=job.failures + 1 if broke else 0)
        if reason := _ending(job, turn) or self._limit(job):
            await self.jobs.halt(job, JobStatus.ENDED, reason)

    def _limit(self, job: Job) -> str:
        if job.ends_at and job.ends_at <= self.clock.now():
            return "its time has run out, and the goal is not met."
        if job.spec["usd"] and job.state["usd"] >= job.spec["usd"]:
            return f"its {dollars(job.spec['usd'])} are spent, and the goal is not met."
        if job.runs >= job.spec["turns"]:
            return f"it has used its {counted(job.spec['turns'], 'turn')}, and the goal is not met."
        return ""


def _ending(job: Job, turn: Turn) -> str:
    if turn.reason == PROVEN:
        return "the goal is met: the agent says so, and the hub's checks agree."
    if turn.reason == CLAIMED:
        return "the agent says that the goal is met. This is unverified, as no check covers it."
    if turn.reason == UNCHANGED:
        return "the agent says that the goal is met, but it changed nothing. This is unverified, so look for yourself."
    if turn.reason == Reason.ASKED:
        return "a person stopped its turn."
    if turn.reason == OUT_OF_BUDGET:
        return "its money has run out, and the goal is not met."
    if job.state["stalls"] >= MOST_STALLS:
        return f"nothing has changed in its last {MOST_STALLS} steps, and the goal is not met."
    if job.failures >= MOST_FAILURES:
        return f"its last {job.failures} steps broke off. The last time: {shorten(turn.detail, 300)}"
    return ""
