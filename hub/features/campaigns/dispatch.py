"""Gives a campaign the turns that it lacks, and names those that it no longer wants."""

from dataclasses import replace

from hub.core.markup import shorten
from hub.core.toolcalls import Mode
from hub.core.turns import UNFINISHED, Origin, TurnStatus
from hub.engine.engine import Engine
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.planning import PLAN
from hub.features.campaigns.prompts import phase_prompt
from hub.features.campaigns.results import SET_ASIDE, why_it_ended
from hub.features.campaigns.state import ACTIVE, DONE, WORKING, CampaignState
from hub.features.campaigns.work import GATE, WORK
from hub.store.models import CheckoutRow, Session, Turn


class PhaseDispatcher:
    """It writes in the engine's transaction."""

    def __init__(self, engine: Engine) -> None:
        self._sessions = engine.sessions
        self._queue = engine.queue

    async def draft(self, campaign: Campaign) -> None:
        if campaign.turn and (turn := await Turn.get(id=campaign.turn)).status not in UNFINISHED:
            campaign.turn = None
            campaign.reason = "" if turn.status is TurnStatus.COMPLETED else why_it_ended(turn)
            campaign.redraft |= turn.reason == SET_ASIDE
        if campaign.turn is None and campaign.redraft:
            session = await self._sessions.open(campaign.asker, checkout=await _own_checkout(campaign, "plan"))
            campaign.turn = await self._submit(campaign, session, PLAN, f"Plan: {shorten(campaign.title, 200)}")
            campaign.redraft = False
            campaign.reason = ""

    async def start_turns(self, board: CampaignState) -> None:
        for phase in board.having(*ACTIVE):
            # One gate at a time, so that what it judges is merged with the very checkpoint that it will follow.
            if phase.turn is None and not (phase.status is PhaseStatus.VERIFYING and await _gate_is_taken(board)):
                await self._start_turn(board, phase)

    async def unwanted(self, board: CampaignState) -> list[Turn]:
        """Subagents' turns among them. A pause for an outage lets the turns that still run go on."""
        campaign = board.campaign
        turns = Turn.filter(session__checkout__campaign=campaign.id, status__in=UNFINISHED)
        halted = campaign.status not in LIVE or (campaign.status is CampaignStatus.PAUSED and not campaign.resume_at)
        if halted or (campaign.status in WORKING and board.is_out_of_time):
            return await turns
        return await turns.filter(id=campaign.turn) if campaign.turn and campaign.redraft else []

    async def _start_turn(self, board: CampaignState, phase: Phase) -> None:
        if phase.status is PhaseStatus.VERIFYING:
            kind = GATE
            prompt = f"Check the phase: {phase.name}"
        else:
            kind = WORK
            prompt = phase_prompt(board, phase)
        if not (phase.session and (session := await Session.get_or_none(id=phase.session))):
            checkout = await _checkout_for(board, phase)
            session = await self._sessions.open(board.campaign.asker, checkout=checkout)
            phase.checkout = checkout.id
            phase.session = session.id
        phase.turn = await self._submit(board.campaign, session, kind, prompt, phase=phase.number)
        await phase.save()

    async def _submit(self, campaign: Campaign, session: Session, kind: str, prompt: str, **data: int) -> int:
        campaign.turns += 1
        asker = replace(campaign.asker, key=f"campaign:{campaign.id}:{campaign.turns}", origin=Origin.CAMPAIGN)
        mode = Mode(campaign.mode) if campaign.mode else None
        files = () if kind == GATE else campaign.files
        turn = await self._queue.submit(
            session, asker, prompt, kind=kind, files=files, data={"campaign": campaign.id, **data}, mode=mode
        )
        return int(turn.id)


async def _gate_is_taken(board: CampaignState) -> bool:
    return await Turn.exists(id__in=[phase.turn for phase in board.phases if phase.turn], kind=GATE)


async def _checkout_for(board: CampaignState, phase: Phase) -> CheckoutRow:
    """The checkout that made the last checkpoint is handed on, which saves its set-up."""
    busy = {other.checkout for other in board.phases if other.status not in DONE}
    latest = [done.checkout for done in board.having(*DONE) if done.commit == board.campaign.commit]
    if checkout_id := phase.checkout or next((each for each in latest if each not in busy), None):
        return await CheckoutRow.get(id=checkout_id)
    return await _own_checkout(board.campaign, str(phase.number + 1))


async def _own_checkout(campaign: Campaign, suffix: str) -> CheckoutRow:
    checkout_id = f"{campaign.id}-{suffix}"
    return await CheckoutRow.get_or_none(id=checkout_id) or await CheckoutRow.create(
        id=checkout_id, workspace=campaign.checkout.workspace, start=campaign.commit, campaign=campaign.id
    )
