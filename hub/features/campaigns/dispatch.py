"""Submits the turns that a campaign needs next, and finds those that it no longer wants."""

from collections.abc import Sequence
from dataclasses import replace

from hub.core.markup import shorten
from hub.core.messages import File
from hub.core.toolcalls import Mode
from hub.core.turns import UNFINISHED, Origin, TurnStatus
from hub.engine.turns.kinds import TurnWork
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.sessions import Sessions
from hub.features.campaigns.kinds import PHASE_GATE_TURN, PHASE_WORK_TURN, PLAN_TURN, PhasePayload, PlanPayload
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.prompts import phase_prompt
from hub.features.campaigns.results import STOPPED_BY_CAMPAIGN, why_it_ended
from hub.features.campaigns.state import ACTIVE, DONE, WORKING, CampaignState
from hub.store.models import CheckoutRow, Session, Turn


class PhaseDispatcher:
    """Submits a campaign's turns, inside the transaction of `CampaignRunner`'s step."""

    def __init__(self, sessions: Sessions, queue: TurnQueue) -> None:
        self._sessions = sessions
        self._queue = queue

    async def draft(self, campaign: Campaign) -> None:
        """Takes in the result of a finished planning turn, and submits another if a new draft is wanted."""
        turn = await Turn.get(id=campaign.turn) if campaign.turn else None
        if turn and turn.status not in UNFINISHED:
            campaign.turn = None
            campaign.reason = "" if turn.status is TurnStatus.COMPLETED else why_it_ended(turn)
            if turn.reason == STOPPED_BY_CAMPAIGN:
                campaign.redraft = True
        if campaign.turn is None and campaign.redraft:
            session = await self._sessions.open(
                campaign.asker, checkout=await _get_or_create_checkout(campaign, "plan")
            )
            work = PLAN_TURN.of(PlanPayload(campaign=campaign.id))
            prompt = f"Plan: {shorten(campaign.title, 200)}"
            campaign.turn = await self._submit(campaign, session, work, prompt, campaign.files)
            campaign.redraft = False
            campaign.reason = ""

    async def start_turns(self, state: CampaignState) -> None:
        """Submits a turn for each active phase that has none."""
        for phase in state.phases_with(*ACTIVE):
            if phase.turn is not None:
                continue
            # Only one gate runs at a time, so that no other can move the checkpoint that its work was merged with.
            if phase.status is PhaseStatus.VERIFYING and await _has_gate_turn(state):
                continue
            await self._start_turn(state, phase)

    async def turns_to_stop(self, state: CampaignState) -> list[Turn]:
        """Returns the unfinished turns that must stop, including subagents'. A pause for an outage stops none."""
        campaign = state.campaign
        turns = Turn.filter(session__checkout__campaign=campaign.id, status__in=UNFINISHED)
        is_paused_by_person = campaign.status is CampaignStatus.PAUSED and not campaign.resume_at
        is_out_of_time = campaign.status in WORKING and state.is_out_of_time
        if campaign.status not in LIVE or is_paused_by_person or is_out_of_time:
            return await turns
        if campaign.turn and campaign.redraft:
            return await turns.filter(id=campaign.turn)
        return []

    async def _start_turn(self, state: CampaignState, phase: Phase) -> None:
        campaign = state.campaign
        payload = PhasePayload(campaign=campaign.id, phase=phase.number)
        # The prompt comes first, because it tells the agent of a phase with a checkout that it was cut off.
        if phase.status is PhaseStatus.VERIFYING:
            work = PHASE_GATE_TURN.of(payload)
            prompt = f"Check the phase: {phase.name}"
            files = []
        else:
            work = PHASE_WORK_TURN.of(payload)
            prompt = phase_prompt(state, phase)
            files = campaign.files
        session = await Session.get_or_none(id=phase.session) if phase.session else None
        if not session:
            checkout = await _checkout_for(state, phase)
            session = await self._sessions.open(campaign.asker, checkout=checkout)
            phase.checkout = checkout.id
            phase.session = session.id
        phase.turn = await self._submit(campaign, session, work, prompt, files)
        await phase.save()

    async def _submit(
        self, campaign: Campaign, session: Session, work: TurnWork, prompt: str, files: Sequence[File]
    ) -> int:
        campaign.turns += 1
        asker = replace(campaign.asker, key=f"campaign:{campaign.id}:{campaign.turns}", origin=Origin.CAMPAIGN)
        mode = Mode(campaign.mode) if campaign.mode else None
        turn = await self._queue.submit(session, asker, prompt, work=work, files=files, mode=mode)
        return int(turn.id)


async def _has_gate_turn(state: CampaignState) -> bool:
    return await Turn.exists(id__in=[phase.turn for phase in state.phases if phase.turn], kind=PHASE_GATE_TURN.name)


async def _checkout_for(state: CampaignState, phase: Phase) -> CheckoutRow:
    """Picks a phase's checkout. If the one that made the last checkpoint is free, reusing it saves a set-up."""
    busy = {other.checkout for other in state.phases if other.status not in DONE}
    latest = [done.checkout for done in state.phases_with(*DONE) if done.commit == state.campaign.commit]
    if checkout_id := phase.checkout or next((each for each in latest if each not in busy), None):
        return await CheckoutRow.get(id=checkout_id)
    return await _get_or_create_checkout(state.campaign, str(phase.number + 1))


async def _get_or_create_checkout(campaign: Campaign, suffix: str) -> CheckoutRow:
    checkout_id = f"{campaign.id}-{suffix}"
    return await CheckoutRow.get_or_none(id=checkout_id) or await CheckoutRow.create(
        id=checkout_id, workspace=campaign.checkout.workspace, start=campaign.commit, campaign=campaign.id
    )
