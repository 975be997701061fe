"""Campaigns over HTTP."""

import re
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from hub.core.address import Address
from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.messages import Button, File
from hub.core.turns import Asker, Role
from hub.engine.http.routing import Call, NotFound, Route
from hub.features.campaigns.control import Campaigns
from hub.features.campaigns.models import Campaign, CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.spending import spent_on
from hub.features.campaigns.state import CampaignState
from hub.features.verdicts.api import Judgement, verdict_reply
from hub.proof.report import Verdict
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState

_LISTED = 200


class NewCampaign(BaseModel):
    """The body of a request to start a campaign."""

    plan: str = Field(description="The text of TASK.md.")
    source: str = Field("TASK.md", max_length=500, description="Its name in error messages.")
    workspace: str | None = None
    to: str | None = Field(None, description="The address of its thread.")


class CampaignAction(BaseModel):
    """The body of a request to act on a campaign."""

    action: Literal["pause", "resume", "cancel", "retry", "approve", "sign-off"]
    phase: int | None = Field(None, description="The phase to sign off, counted from 1.")


class CampaignSummaryJson(TypedDict):
    """A campaign as a list shows it."""

    id: str
    status: CampaignStatus
    title: str
    workspace: str
    branch: str | None
    address: str
    reason: str
    created_at: str
    ended_at: str | None


class CampaignSummariesJson(TypedDict):
    """The answer that lists the latest campaigns, newest first."""

    campaigns: list[CampaignSummaryJson]


class CampaignPhaseJson(TypedDict):
    """One phase of a campaign."""

    name: str
    status: PhaseStatus
    attempts: int
    reason: str
    commit: str | None


class CampaignVerdictJson(TypedDict):
    """One verdict of a campaign, with the message that its thread got."""

    id: str
    heading: str
    verdict: Verdict
    text: str
    footer: str
    buttons: tuple[Button, ...]
    files: tuple[File, ...]


class CampaignApprovalJson(TypedDict):
    """An approval or a question that one of a campaign's turns waits for."""

    id: str
    request: str
    question: dict[str, Any] | None


class CampaignDetailJson(CampaignSummaryJson):
    """A campaign with its cost, phases, verdicts and open approvals."""

    seconds: int
    cost_usd: float | None
    phases: list[CampaignPhaseJson]
    verdicts: list[CampaignVerdictJson]
    approvals: list[CampaignApprovalJson]


class CampaignRoutes:
    """Handles the routes under `/campaigns`."""

    def __init__(self, campaigns: Campaigns, operator_asker: Callable[[str, Address], Awaitable[Asker]]) -> None:
        self._campaigns = campaigns
        self._operator_asker = operator_asker

    def routes(self) -> list[Route[Any]]:
        return [
            Route("POST", "/campaigns", "Start a campaign", self._start, body=NewCampaign, response=CampaignDetailJson),
            Route("GET", "/campaigns", f"The last {_LISTED} campaigns", self._list, response=CampaignSummariesJson),
            Route(
                "GET",
                "/campaigns/{id}",
                "A campaign, with its verdicts but the first `seen`",
                self._show,
                query=("seen",),
                response=CampaignDetailJson,
            ),
            Route(
                "POST",
                "/campaigns/{id}",
                "Pause, resume, cancel, retry, approve or sign off",
                self._act,
                body=CampaignAction,
                response=CampaignDetailJson,
                needs=Role.APPROVER,
                guard=_visible_campaign,
                audited=True,
            ),
        ]

    async def _start(self, call: Call) -> CampaignDetailJson:
        wanted = await call.body(NewCampaign)
        key = uuid.uuid4().hex
        address = Address.parse(wanted.to) if wanted.to else Address("terminal", f"campaign-{key[:8]}")
        asker = await self._operator_asker(f"api:{key}", address)
        campaign = await self._campaigns.start(asker, wanted.plan, wanted.source, workspace=wanted.workspace)
        return await _detail(await self._campaigns.load_state(campaign.id))

    async def _list(self, call: Call) -> CampaignSummariesJson:
        latest = await Campaign.all().select_related("checkout").order_by("-created_at").limit(_LISTED)
        return {"campaigns": [_summary(campaign) for campaign in latest]}

    async def _show(self, call: Call) -> CampaignDetailJson:
        seen = call.query.get("seen", "0")
        if not re.fullmatch(r"[0-9]{1,9}", seen):
            raise InputError("`seen` is the number of verdicts to leave out, such as 2.")
        return await _detail(await self._load(call), int(seen))

    async def _act(self, call: Call) -> CampaignDetailJson:
        state = await self._load(call)
        wanted = await call.body(CampaignAction)
        await self._campaigns.act(state.campaign.id, wanted.action, call.viewer.name, wanted.phase)
        return await _detail(await self._load(call))

    async def _load(self, call: Call) -> CampaignState:
        try:
            return await self._campaigns.load_state(call.path["id"])
        except InputError as error:
            raise NotFound(str(error)) from None


async def _visible_campaign(call: Call) -> Campaign:
    campaign = await Campaign.get_or_none(id=storable(call.path["id"])[:32])
    if not (campaign and call.viewer.sees(campaign.asker)):
        raise NotFound("There is no such campaign, or it is someone else's.")
    return campaign


def _summary(campaign: Campaign) -> CampaignSummaryJson:
    return {
        "id": campaign.id,
        "status": campaign.status,
        "title": campaign.title,
        "workspace": campaign.checkout.workspace,
        "branch": campaign.checkout.branch,
        "address": str(campaign.address),
        "reason": campaign.reason,
        "created_at": campaign.created_at.isoformat(),
        "ended_at": campaign.ended_at.isoformat() if campaign.ended_at else None,
    }


async def _detail(state: CampaignState, verdicts_to_skip: int = 0) -> CampaignDetailJson:
    campaign = state.campaign
    used = await spent_on(campaign.id)
    turns = [phase.turn for phase in state.phases if phase.turn]
    waiting = await Approval.filter(turn_id__in=turns, state=ApprovalState.WAITING).order_by("asked_at")
    judgements = await Judgement.filter(checkout=campaign.checkout_id).order_by("turn").offset(verdicts_to_skip)
    return {
        **_summary(campaign),
        "seconds": round(campaign.seconds),
        "cost_usd": used.usd if used.priced_turns else None,
        "phases": [_phase(phase) for phase in state.phases],
        "verdicts": [_verdict(judgement) for judgement in judgements],
        "approvals": [{"id": each.id, "request": each.request, "question": each.question} for each in waiting],
    }


def _phase(phase: Phase) -> CampaignPhaseJson:
    return CampaignPhaseJson(
        name=phase.name, status=phase.status, attempts=phase.attempts, reason=phase.reason, commit=phase.commit
    )


def _verdict(judgement: Judgement) -> CampaignVerdictJson:
    reply = verdict_reply(judgement)
    return CampaignVerdictJson(
        id=judgement.id,
        heading=judgement.heading,
        verdict=judgement.verdict,
        text=reply.text,
        footer=reply.footer,
        buttons=reply.buttons,
        files=reply.files,
    )
