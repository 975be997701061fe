"""The first page, and the wait through which every page hears of changes."""

from dataclasses import asdict

from tortoise.expressions import Q

from hub.core.events import Event
from hub.core.turns import UNFINISHED, Origin, Role
from hub.engine.engine import Engine
from hub.engine.http.routing import Call
from hub.engine.http.viewer import Viewer
from hub.engine.localchat.channel import Changes
from hub.engine.localchat.routes import LONG_POLL
from hub.engine.policy.spending import spent, turns_since
from hub.engine.turns.run import PROMPT
from hub.features.campaigns.api import LIVE, Campaign
from hub.features.dashboard.views import TURN_HEAD, WINDOW, Json, Views, campaigns_json, picked, turns_seen
from hub.features.schedules.api import Job, JobStatus
from hub.features.verdicts.api import Judgement
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.models import Turn

_SHOWN = 8
_SHOWN_ELSEWHERE = (Origin.CAMPAIGN, Origin.HUB)
_LATEST = 40


class Overview:
    def __init__(self, engine: Engine, views: Views) -> None:
        self._engine = engine
        self._views = views
        self._changes = Changes(engine.clock)
        engine.events.subscribe(Event, lambda event: self._changes.renew())
        route = engine.server.api.route
        summary = "The viewer and their approvals. With the last answer's `cursor`, wait for a change"
        route("GET", "/dashboard/changes", summary, needs=Role.ASKER, query=("cursor",))(self._wait)
        route("GET", "/dashboard/overview", "What has happened, and what waits", needs=Role.ASKER)(self._show)

    async def _wait(self, call: Call) -> object:
        await self._changes.wait_past(call.query.get("cursor", ""), LONG_POLL)
        cursor = self._changes.version
        # A member may have been shut out during the wait. The page's next call then signs them out.
        if not (viewer := await self._engine.access.viewer(call.request)):
            return {"cursor": "", "approvals": []}
        return {
            "cursor": cursor,
            "viewer": {"name": viewer.name, "role": viewer.role, "is_operator": viewer.is_operator},
            "approvals": await self._views.approvals(viewer),
        }

    async def _show(self, call: Call) -> object:
        viewer = call.viewer
        settings = self._engine.settings
        today = await spent(turns_since(self._engine.clock.now().astimezone(settings.zone).date(), settings.zone))
        live = Campaign.filter(status__in=LIVE).select_related("checkout")
        campaigns = await live.order_by("created_at").limit(WINDOW)
        judgements = await Judgement.all().order_by("-turn").limit(_LATEST)
        latest = {each.checkout: each for each in reversed(judgements)}
        verdicts = await self._views.verdicts(viewer, sorted(latest.values(), key=lambda each: -each.turn))
        failing = await Job.filter(status=JobStatus.PAUSED, failures__gt=0).order_by("created_at").limit(WINDOW)
        ended = Campaign.filter(status__not_in=LIVE).select_related("checkout").order_by("-ended_at").limit(_LATEST)
        return {
            "ended": await campaigns_json([each for each in await ended if viewer.sees(each.asker)][:3]),
            "campaigns": await campaigns_json([each for each in campaigns if viewer.sees(each.asker)]),
            "jobs": [
                picked(job, "id", "kind", "failures") | {"text": self._views.gist(job.text)}
                for job in failing
                if viewer.sees(job.asker)
            ],
            "verdicts": [each | {"request": await self._request(each["session"])} for each in verdicts[:4]],
            "working": await self._turns(viewer, Q(status__in=UNFINISHED)),
            "finished": await self._turns(viewer, Q(status__not_in=UNFINISHED, quiet=False)),
            "spend": {
                "usd": today.usd,
                "turns": today.turns,
                "unpriced": today.turns - today.priced_turns,
                "limit": settings.budget.daily_usd,
            },
            "channels": [
                {"name": name, "is_up": link.is_up, "problem": self._views.gist(link.problem, 300)}
                for name, link in self._engine.links.items()
                if name not in LOCAL_CHANNELS
            ],
            "workers": asdict(self._engine.workers.state()) if self._engine.workers else None,
        }

    async def _request(self, session: str | None) -> str:
        """What the work was about, for a viewer who may read its session."""
        first = (
            session and await Turn.filter(session_id=session, kind=PROMPT).order_by("id").only("id", "prompt").first()
        )
        return self._views.gist(first.prompt, 80) if first else ""

    async def _turns(self, viewer: Viewer, which: Q) -> list[Json]:
        """The latest of each session."""
        heads = await Turn.filter(which).order_by("-id").limit(WINDOW).only(*TURN_HEAD)
        seen = await turns_seen(viewer, [each for each in heads if each.origin not in _SHOWN_ELSEWHERE])
        ids = sorted({each.session_id: each.id for each in reversed(seen)}.values(), reverse=True)
        return [
            picked(turn, "id", "session_id", "status", "name", "address", "created_at", "finished_at")
            | {"prompt": self._views.gist(turn.prompt), "answer": self._views.gist(turn.detail or turn.answer)}
            for turn in await Turn.filter(id__in=ids[:_SHOWN]).order_by("-id")
        ]
