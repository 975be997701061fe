"""Jobs over HTTP, for the command line and the dashboard."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from typing import cast, get_args
from zoneinfo import ZoneInfo

from hub.core.address import Address
from hub.core.turns import Asker
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, NotFound
from hub.engine.mcp.registry import ArgumentsT
from hub.features.schedules.models import Job, JobRun
from hub.features.schedules.requests import Action, HeartbeatRequest, NewCron, NewNudge, NewWatch
from hub.features.schedules.scheduling.jobs import LIVE, Made, Maker
from hub.features.schedules.service import ScheduleService
from hub.settings.loading import LOCAL_CHANNELS

_TERMINAL = Address(LOCAL_CHANNELS[0], "main")
_PAGE = 500
_WHERE = "`?to=ADDRESS` says where it answers, and `?workspace=` where it works"
_PLAIN = ("id", "kind", "schedule", "zone", "workspace", "mode", "max_seconds", "max_usd", "status", "runs", "failures")
_OF_A_RUN = ("number", "status", "late", "by_hand", "detail", "turn", "campaign", "cost_usd")


class ScheduleRoutes:
    def __init__(self, engine: Engine, desk: ScheduleService) -> None:
        self._engine = engine
        self._desk = desk
        route = engine.server.api.route
        listing = "Jobs by id, a page at a time: `?after=` takes `next`, and `?all=1` ended ones"
        route("GET", "/jobs", listing, query=("after", "all"))(self._list)
        route("GET", "/jobs/{id}", "A job with its history")(self._show)
        route("POST", "/jobs/{id}/{action}", "Pause, resume, run or remove a job")(self._act)
        self._making("/cron", "Add a cron job", NewCron, desk.cron.add)
        self._making("/heartbeat", "Show, edit or set up a heartbeat", HeartbeatRequest, desk.heartbeats.handle)
        self._making("/nudges", "Start a nudge", NewNudge, desk.nudges.add)
        self._making("/watches", "Start a watch", NewWatch, desk.watches.add)

    def _making(
        self, path: str, summary: str, model: type[ArgumentsT], make: Callable[[Maker, ArgumentsT], Awaitable[Made]]
    ) -> None:
        @self._engine.server.api.route("POST", path, f"{summary}. {_WHERE}", body=model, query=("to", "workspace"))
        async def handle(call: Call) -> object:
            maker = Maker(await self._operator(call.query.get("to")), call.query.get("workspace") or None)
            return self._made(await make(maker, await call.body(model)))

    async def _list(self, call: Call) -> object:
        jobs = Job.all() if call.query.get("all") else Job.filter(status__in=LIVE)
        page = await jobs.filter(id__gt=call.query.get("after", "")[:16]).order_by("id").limit(_PAGE)
        seen = [self._json(job) for job in page if call.viewer.sees(job.asker)]
        return {"jobs": seen, "next": page[-1].id if len(page) == _PAGE else None}

    async def _show(self, call: Call) -> object:
        job = await self._desk.control.find(await self._operator(), call.path["id"])
        history = [
            {name: getattr(run, name) for name in _OF_A_RUN}
            | {name: _time(getattr(run, name), job) for name in ("due_at", "started_at", "finished_at")}
            for run in await JobRun.filter(job=job).order_by("-number")
        ]
        return self._json(job) | {"history": history}

    async def _act(self, call: Call) -> object:
        if (action := call.path["action"]) not in get_args(Action):
            raise NotFound(f"A job takes these actions: {', '.join(get_args(Action))}.")
        asker = replace(await self._operator(), name=call.viewer.name)
        return self._made(await self._desk.control.act(asker, call.path["id"], cast(Action, action)))

    async def _operator(self, to: str | None = None) -> Asker:
        return await self._engine.operator(f"api:{uuid.uuid4().hex}", Address.parse(to) if to else _TERMINAL)

    def _made(self, made: Made) -> object:
        return self._json(made.job) | {"message": self._engine.redactor.mask(made.confirmation)}

    def _json(self, job: Job) -> dict[str, object]:
        mask = self._engine.redactor.mask
        return {name: getattr(job, name) for name in _PLAIN} | {
            "text": mask(job.text),
            "reason": mask(job.reason),
            "address": str(job.address),
            "owner": job.asker.name,
            "next_at": _time(job.next_at, job) if job.status in LIVE else None,
            "ends_at": _time(job.ends_at, job),
            "created_at": _time(job.created_at, job),
        }


def _time(instant: datetime | None, job: Job) -> str | None:
    return instant.astimezone(ZoneInfo(job.zone)).isoformat(timespec="seconds") if instant else None
