"""Turns a request into a stored cron job, and confirms its times in words."""

import re
from zoneinfo import ZoneInfo

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import storable
from hub.features.campaigns.api import Campaigns, parse_plan
from hub.features.schedules.models import Job, JobKind
from hub.features.schedules.requests import NewCron
from hub.features.schedules.scheduling.jobs import Jobs, Made, Maker, name_of
from hub.features.schedules.times.grammar import parse_schedule, upcoming
from hub.features.schedules.times.words import say_next
from hub.features.verdicts.api import only_routes

_CAMPAIGN = re.compile(r"!campaign\s+(?:start\s+)?(.+)|campaign\s+(?:start\s+)?(\S+\.md)", re.IGNORECASE)
_VERIFY = re.compile(r"!verify\b(.*)|verify((?:\s+/\S*)*)", re.IGNORECASE | re.DOTALL)


def work_of(request: NewCron) -> tuple[JobKind, str]:
    """A prompt that reads as `!campaign start FILE` or `!verify` means just that."""
    if request.campaign and (request.verify or request.prompt):
        raise InputError("A job runs one thing. Give a prompt, a campaign or a verification.")
    if request.campaign:
        return JobKind.CAMPAIGN, request.campaign
    if request.verify:
        return JobKind.VERIFY, request.prompt
    if named := _CAMPAIGN.fullmatch(request.prompt):
        return JobKind.CAMPAIGN, named[1] or named[2]
    if named := _VERIFY.fullmatch(request.prompt):
        return JobKind.VERIFY, (named[1] or named[2] or "").strip()
    if not request.prompt:
        raise InputError('Say what the job should do, such as `!cron add "in 20m" check the deploy`.')
    return JobKind.PROMPT, request.prompt


class CronMaker:
    def __init__(self, jobs: Jobs, campaigns: Campaigns, clock: Clock) -> None:
        self._jobs = jobs
        self._campaigns = campaigns
        self._clock = clock

    async def add(self, maker: Maker, request: NewCron) -> Made:
        kind, text = work_of(request)
        spec: dict[str, object]
        if kind is JobKind.CAMPAIGN:
            if request.time or request.usd:
                raise InputError("A campaign's limits are its plan's. Set `time` and `budget_usd` at the plan's top.")
            plan = await self._campaigns.read_plan(maker.asker, text, await self._jobs.workspace_for(maker))
            parse_plan(plan, text)
            spec = {"plan": storable(plan)}
        elif kind is JobKind.VERIFY:
            spec = {"routes": list(only_routes(text.replace(",", " ").split()).routes)}
        else:
            text = await self._jobs.screened(maker.asker, text)
            spec = {"quiet": request.quiet}
        job = await self._jobs.create(
            maker, kind, text, request.schedule, tz=request.tz, time=request.time, usd=request.usd, spec=spec
        )
        return Made(job, self._confirmation(job))

    def _confirmation(self, job: Job) -> str:
        zone = ZoneInfo(job.zone)
        times = upcoming(parse_schedule(job.schedule, zone, job.created_at), job.created_at, 3)
        when = f"{'Next runs:' if job.repeats else 'It runs once,'} {say_next(times, zone, self._clock.now())}"
        return f"{name_of(job)} is scheduled. {when}. `!cron remove {job.id}` cancels it."
