"""Campaigns as timelines, and verdicts with their whole reports."""

import asyncio

from aiohttp import web

from hub.core.address import Address
from hub.core.errors import NightdeskError
from hub.core.markup import storable
from hub.core.turns import Asker, Role
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, NotFound
from hub.features.campaigns.api import (
    LIVE,
    STUCK,
    WORKING,
    Campaign,
    Campaigns,
    CampaignState,
    CampaignStatus,
    Phase,
    spent_on,
)
from hub.features.dashboard.views import WINDOW, Json, Views, blocks, campaigns_json, ledger_of, picked
from hub.features.verdicts.api import ACCEPT, Judgement, acceptable, awaits_acceptance, report_of
from hub.store.models import OutboxRow, Session, Turn

_MOST_ATTEMPTS = 200
_DOWNLOAD = "application/octet-stream"


async def campaign_in(call: Call) -> Campaign:
    campaign = await Campaign.get_or_none(id=storable(call.path["id"])[:32])
    if not (campaign and call.viewer.sees(campaign.asker)):
        raise NotFound("There is no such campaign, or it is someone else's.")
    return campaign


class CampaignPages:
    def __init__(self, engine: Engine, views: Views, campaigns: Campaigns) -> None:
        self._views = views
        self._campaigns = campaigns
        self._mask = engine.redactor.mask
        self._commands = engine.commands
        self._blobs = engine.blobs
        route = engine.server.api.route
        route("GET", "/dashboard/campaigns", "The latest campaigns", needs=Role.ASKER)(self._list)
        route("GET", "/dashboard/campaigns/{id}", "A campaign's phases and attempts", needs=Role.ASKER)(self._show)
        route("GET", "/verdicts/{id}", "A verdict with its whole report", needs=Role.ASKER)(self._verdict)
        route("GET", "/verdicts/{id}/report", "Its report as a file", needs=Role.ASKER, gives=_DOWNLOAD)(self._report)
        route("POST", "/verdicts/{id}/accept", "Accept its findings as intended", needs=Role.APPROVER)(self._accept)

    async def _list(self, call: Call) -> object:
        latest = await Campaign.all().select_related("checkout").order_by("-created_at").limit(WINDOW)
        return {"campaigns": await campaigns_json([each for each in latest if call.viewer.sees(each.asker)][:100])}

    async def _show(self, call: Call) -> object:
        board = await self._campaigns.board((await campaign_in(call)).id)
        campaign = board.campaign
        used = await spent_on(board.campaign.id)
        judgements = await Judgement.filter(checkout=campaign.checkout_id).order_by("-turn").limit(_MOST_ATTEMPTS)
        verdicts = await self._views.verdicts(call.viewer, judgements[::-1])
        (summary,) = await campaigns_json([campaign])
        return (
            summary
            | picked(campaign, "seconds", "max_usd")
            | {
                "plan": self._mask(campaign.plan),
                "reason": blocks(campaign.reason),
                "cost_usd": used.usd if used.priced_turns else None,
                "actions": _actions(board),
                "phases": [_phase(phase, verdicts) for phase in board.phases],
                "ledger": await ledger_of(campaign.id),
            }
        )

    async def _find(self, call: Call) -> tuple[Judgement, Json]:
        judgements = await Judgement.filter(id=storable(call.path["id"])[:32])
        if not (seen := await self._views.verdicts(call.viewer, judgements)):
            raise NotFound("There is no such verdict, or it is someone else's.")
        return judgements[0], seen[0]

    async def _accept(self, call: Call) -> object:
        """As the button under the verdict's message does. The work stays that of the person who asked for it."""
        viewer = call.viewer
        (judgement, _) = await self._find(call)
        if not await _is_offered(judgement):
            raise NightdeskError("This verdict has nothing to accept, or the work has changed since.")
        token = f"{ACCEPT}:{judgement.id}"
        person = (await Turn.get(id=judgement.turn)).person
        place = Address(viewer.channel, "dashboard")
        asker = Asker(token, place, person, viewer.name, user=viewer.user, role=viewer.role)
        if isinstance(refusal := await self._commands.press(asker, token), str):
            raise NightdeskError(refusal)
        return {"accepted": judgement.id}

    async def _report(self, call: Call) -> object:
        """The stored file is as the gate wrote it, with any secret that a check printed."""
        judgement, _ = await self._find(call)
        if not (blob := judgement.report["html"]):
            raise NotFound("The gate did not run for this verdict, so it has no report.")
        html = await asyncio.to_thread(self._mask, (await self._blobs.get(blob)).decode(errors="replace"))
        return web.Response(text=html, content_type=_DOWNLOAD, headers={"Content-Disposition": "attachment"})

    async def _verdict(self, call: Call) -> object:
        judgement, summary = await self._find(call)
        report = judgement.report
        session = await Session.filter(id=summary["session"] or "").select_related("checkout").first()
        return (
            summary
            | picked(judgement, "commit", "tree")
            | {name: report[name] for name in ("routes", "console", "notes")}
            | {
                "acceptable": [each.name for each in acceptable(report_of(judgement))],
                "awaits_acceptance": await _is_offered(judgement),
                "results": report["checks"],
                "remarks": blocks("\n\n".join(judgement.remarks)),
                "campaign": session and session.checkout.campaign,
                "file": report["html"] and {"name": "report.html", "source": f"verdicts/{judgement.id}/report"},
            }
        )


async def _is_offered(judgement: Judgement) -> bool:
    """A campaign takes the button off a verdict once a later attempt has begun."""
    message = await OutboxRow.get_or_none(key=judgement.key)
    return awaits_acceptance(judgement) and bool(message and message.buttons)


def _phase(phase: Phase, verdicts: list[Json]) -> Json:
    """A verdict's heading is its phase's name and the attempt."""
    own = [each for each in verdicts if each["heading"].rpartition(", attempt ")[0] == phase.name]
    about = picked(phase, "number", "name", "status", "attempts", "max_attempts", "session")
    return about | {"reason": blocks(phase.reason), "verdicts": own}


def _actions(board: CampaignState) -> list[str]:
    status = board.campaign.status
    offered = {
        "approve": board.awaits_approval,
        "retry": status in WORKING and bool(board.having(*STUCK) or board.branch_lags),
        "resume": status is CampaignStatus.PAUSED,
        "pause": status is CampaignStatus.RUNNING,
        "cancel": status in LIVE,
    }
    return [action for action, is_offered in offered.items() if is_offered]
