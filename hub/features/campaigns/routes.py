"""Campaigns over HTTP."""

import re
import uuid
from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field

from hub.core.address import Address
from hub.core.errors import InputError
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, NotFound
from hub.features.campaigns.control import Campaigns
from hub.features.campaigns.models import Campaign
from hub.features.campaigns.notifier import spent_on
from hub.features.campaigns.state import CampaignState
from hub.features.verdicts.api import Judgement, verdict_reply
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState

_LISTED = 200


class NewCampaign(BaseModel):
    plan: str = Field(description="The text of TASK.md.")
    source: str = Field("TASK.md", max_length=500, description="Its name in error messages.")
    workspace: str | None = None
    to: str | None = Field(None, description="The address of its thread.")


class CampaignAction(BaseModel):
    action: Literal["pause", "resume", "cancel", "retry", "approve", "sign-off"]
    phase: int | None = Field(None, description="Of a sign-off, counted from 1.")


def add_routes(engine: Engine, campaigns: Campaigns) -> None:
    async def board_of(call: Call) -> CampaignState:
        try:
            return await campaigns.board(call.path["id"])
        except InputError as error:
            raise NotFound(str(error)) from None

    @engine.server.api.route("POST", "/campaigns", "Start a campaign", body=NewCampaign)
    async def start(call: Call) -> object:
        wanted = await call.body(NewCampaign)
        key = uuid.uuid4().hex
        address = Address.parse(wanted.to) if wanted.to else Address("terminal", f"campaign-{key[:8]}")
        asker = await engine.operator(f"api:{key}", address)
        campaign = await campaigns.start(asker, wanted.plan, wanted.source, workspace=wanted.workspace)
        return await _described(await campaigns.board(campaign.id))

    @engine.server.api.route("GET", "/campaigns", f"The last {_LISTED} campaigns")
    async def listed(call: Call) -> object:
        latest = await Campaign.all().select_related("checkout").order_by("-created_at").limit(_LISTED)
        return {"campaigns": [_summary(campaign) for campaign in latest]}

    @engine.server.api.route(
        "GET", "/campaigns/{id}", "A campaign, with its verdicts but the first `seen`", query=("seen",)
    )
    async def show(call: Call) -> object:
        if not re.fullmatch(r"[0-9]{1,9}", seen := call.query.get("seen", "0")):
            raise InputError("`seen` is the number of verdicts to leave out, such as 2.")
        return await _described(await board_of(call), int(seen))

    @engine.server.api.route(
        "POST", "/campaigns/{id}", "Pause, resume, cancel, retry, approve or sign off", body=CampaignAction
    )
    async def act(call: Call) -> object:
        campaign_id = (await board_of(call)).campaign.id
        wanted = await call.body(CampaignAction)
        await campaigns.act(campaign_id, wanted.action, call.viewer.name, wanted.phase)
        return await _described(await campaigns.board(campaign_id))


def _summary(campaign: Campaign) -> dict[str, object]:
    return {
        "id": campaign.id,
        "status": campaign.status,
        "title": campaign.title,
        "workspace": campaign.checkout.workspace,
        "branch": campaign.checkout.branch,
        "address": str(campaign.address),
        "reason": campaign.reason,
        "created_at": campaign.created_at.isoformat(),
        "ended_at": campaign.ended_at and campaign.ended_at.isoformat(),
    }


async def _described(board: CampaignState, seen: int = 0) -> dict[str, object]:
    campaign = board.campaign
    used = await spent_on(board.campaign.id)
    turns = [phase.turn for phase in board.phases if phase.turn]
    waiting = await Approval.filter(turn_id__in=turns, state=ApprovalState.WAITING).order_by("asked_at")
    judgements = await Judgement.filter(checkout=campaign.checkout_id).order_by("turn").offset(seen)
    fields = ("name", "status", "attempts", "reason", "commit")
    return _summary(campaign) | {
        "seconds": round(campaign.seconds),
        "cost_usd": used.usd if used.priced_turns else None,
        "phases": [{name: getattr(phase, name) for name in fields} for phase in board.phases],
        "verdicts": [
            {"id": each.id, "heading": each.heading, "verdict": each.verdict} | asdict(verdict_reply(each))
            for each in judgements
        ],
        "approvals": [{"id": each.id, "request": each.request, "question": each.question} for each in waiting],
    }
