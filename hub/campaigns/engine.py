"""Takes a campaign from its stored state to the next. Each step is one transaction, so a crash repeats none."""

from dataclasses import replace
from datetime import timedelta

from hub.campaigns.board import ACTIVE, DONE, STUCK, Board
from hub.campaigns.events import CampaignChanged
from hub.campaigns.planning import PLAN
from hub.campaigns.prompts import phase_prompt
from hub.campaigns.results import SET_ASIDE, take_result
from hub.campaigns.voice import Voice
from hub.campaigns.work import GATE, WORK
from hub.core.durations import format_duration
from hub.core.errors import NightdeskError
from hub.core.events import ApprovalChanged, TurnFinished
from hub.core.lanes import Lanes
from hub.core.toolcalls import Mode
from hub.core.turns import UNFINISHED, Origin, TurnStatus
from hub.ledger.book import Ledger
from hub.policy.budgets import WARN_AT
from hub.road import Road
from hub.sessions.checkouts import as_checkout
from hub.sessions.outcome import stopped
from hub.store.models import Approval, Campaign, CheckoutRow, Phase, Session, Turn
from hub.store.models.campaigns import LIVE, CampaignStatus, PhaseStatus
from hub.store.models.ledger import Cause
from hub.store.models.policy import ApprovalState
from hub.store.transactions import after_commit, atomic

_TICK = 60
"""Seconds between looks at a running campaign, which is the most running time that a crash can forget."""
_WORKING = (CampaignStatus.RUNNING, CampaignStatus.PARKED)


class Engine:
    def __init__(self, road: Road, ledger: Ledger) -> None:
        self._road, self._ledger, self._clock = road, ledger, road.clock
        self._voice = Voice(road)
        self._lanes = Lanes("campaign", self._advance, road.clock)
        self._running_since: dict[str, float] = {}
        self._live: set[str] = set()
        road.events.subscribe(TurnFinished, self._wake_for)
        road.events.subscribe(ApprovalChanged, self._wake_for)

    async def start(self) -> None:
        for campaign in await Campaign.filter(ended_at=None).only("id"):
            self.wake(campaign.id)

    async def close(self) -> None:
        await self._lanes.close()

    @property
    def is_idle(self) -> bool:
        return not self._live

    def wake(self, campaign_id: str) -> None:
        self._live.add(campaign_id)
        after_commit(lambda: self._lanes.wake(campaign_id))

    async def _wake_for(self, event: TurnFinished | ApprovalChanged) -> None:
        for campaign in await Campaign.filter(address=event.address, ended_at=None).only("id") if self._live else ():
            self._lanes.wake(campaign.id)

    async def _advance(self, campaign_id: str) -> None:
        problem = await self._move_branch(await Campaign.get(id=campaign_id).select_related("checkout"))
        unwanted, look_again = await self._step(campaign_id, problem)
        for turn in unwanted:
            await self._road.queue.stop(turn, stopped(SET_ASIDE, "Set aside by its campaign."))
        if look_again is not None:
            self._lanes.wake_later(campaign_id, look_again)

    async def _move_branch(self, campaign: Campaign) -> str:
        """Gives what kept the branch from the last checkpoint, if anything did."""
        checkout = campaign.checkout
        if not campaign.commit or campaign.commit == checkout.commit or campaign.ended_at:
            return ""
        try:
            snapshot = await self._road.runner.place_branch(as_checkout(checkout), campaign.commit)
        except NightdeskError as error:
            return str(error)
        if not snapshot.notes:
            await CheckoutRow.filter(id=checkout.id).update(commit=snapshot.commit, tree=snapshot.tree)
        return " ".join(snapshot.notes)

    @atomic
    async def _step(self, campaign_id: str, branch_problem: str) -> tuple[list[Turn], float | None]:
        """Gives the turns to stop, and the seconds after which to look again."""
        board = await Board.load(campaign_id, self._ledger)
        campaign, now = board.campaign, self._clock.now()
        if campaign.ended_at:
            return [], None
        checkpoint = campaign.commit
        if (since := self._running_since.get(campaign_id)) is not None:
            campaign.seconds += self._clock.monotonic() - since
        for phase in board.phases:
            if phase.turn and (turn := await Turn.get(id=phase.turn)).status not in UNFINISHED:
                await take_result(board, phase, turn, now)
        if campaign.resume_at and campaign.resume_at <= now:
            board.become(CampaignStatus.RUNNING)
        waits = [(campaign.resume_at - now).total_seconds()] if campaign.resume_at else []
        if campaign.status is CampaignStatus.PLANNING:
            await self._plan(board)
        if campaign.status in _WORKING:
            waits += await self._watch_approvals(board)
            await self._work(board, branch_problem)
        unwanted = await self._unwanted(board)
        if campaign.status is CampaignStatus.RUNNING:
            waits += [campaign.max_seconds * share - campaign.seconds for share in (WARN_AT, 1)] + [_TICK]
        if campaign.commit != checkpoint:
            self.wake(campaign_id)
        if campaign.status not in LIVE and not unwanted and (campaign.commit == checkpoint):
            await self._end(board)
        await self._voice.speak(board)
        if campaign.announced != campaign.status and (campaign.ended_at or campaign.status in LIVE):
            campaign.announced = campaign.status
            after_commit(
                lambda: self._road.events.publish(CampaignChanged(campaign_id, campaign.address, campaign.status))
            )
        await board.save()
        after_commit(lambda: self._committed(campaign))
        return unwanted, min([wait for wait in [*waits, *[_TICK] * bool(branch_problem)] if wait > 0], default=None)

    def _committed(self, campaign: Campaign) -> None:
        self._running_since.pop(campaign.id, None)
        if campaign.status is CampaignStatus.RUNNING:
            self._running_since[campaign.id] = self._clock.monotonic()
        if campaign.ended_at:
            self._live.discard(campaign.id)

    async def _plan(self, board: Board) -> None:
        campaign = board.campaign
        if campaign.turn and (turn := await Turn.get(id=campaign.turn)).status not in UNFINISHED:
            campaign.turn = None
            campaign.reason = "" if turn.status is TurnStatus.COMPLETED else turn.detail
            campaign.redraft |= turn.reason == SET_ASIDE
        if campaign.turn is None and campaign.redraft:
            checkout = await self._checkout(campaign, "plan")
            session = await self._road.sessions.open(campaign.asker, checkout=checkout)
            campaign.turn = await self._submit(campaign, session, PLAN, f"Plan: {campaign.title}", {})
            campaign.redraft, campaign.reason = False, ""

    async def _watch_approvals(self, board: Board) -> list[float]:
        """An approval that nobody answers parks its phase. The card stays open, and an answer frees the phase."""
        waits, patience = [], timedelta(seconds=self._road.settings.approvals.timeout)
        for phase in board.phases:
            cards = await Approval.filter(turn_id=phase.turn, state=ApprovalState.WAITING) if phase.turn else []
            left = [(card.asked_at + patience - self._clock.now()).total_seconds() for card in cards]
            waits += left
            if phase.status in ACTIVE and min(left, default=1) <= 0:
                ids = ", ".join(f"`{card.id}`" for card in cards)
                await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, f"The approval {ids} waits for an answer.")
            elif phase.status is PhaseStatus.PARKED and phase.turn and not cards and not _is_out_of_time(board):
                await board.move(phase, phase.resumes_as, Cause.PERSON, "The approval was answered.")
        return waits

    async def _work(self, board: Board, branch_problem: str) -> None:
        campaign = board.campaign
        for phase in board.having(PhaseStatus.WAITING):
            if all(board.phases[index].status in DONE for index in board.plan.phases[phase.number].after):
                await board.move(phase, PhaseStatus.RUNNING, Cause.PLAN, "It is next in the plan.")
        for phase in board.having(*ACTIVE):
            if _is_out_of_time(board):
                reason = f"The campaign is out of time, after {format_duration(campaign.seconds)}."
                await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, reason)
            # One gate at a time, so that what it judges is merged with the very checkpoint that it will follow.
            elif phase.turn is None and not (phase.status is PhaseStatus.VERIFYING and await _gate_is_taken(board)):
                await self._start_turn(board, phase)
        if board.having(*ACTIVE):
            board.become(CampaignStatus.RUNNING, branch_problem)
        elif board.having(*STUCK):
            board.become(CampaignStatus.PARKED)
        elif campaign.commit == campaign.checkout.commit:
            board.become(CampaignStatus.COMPLETED)
        elif branch_problem:
            board.become(CampaignStatus.PARKED, f"Every phase is done, but the branch lags behind. {branch_problem}")

    async def _start_turn(self, board: Board, phase: Phase) -> None:
        campaign = board.campaign
        interrupted = phase.checkout is not None and not (phase.brief or phase.conflicts)
        session = await Session.get_or_none(id=phase.session) if phase.session else None
        if not session:
            checkout = await self._checkout_for(board, phase)
            session = await self._road.sessions.open(campaign.asker, checkout=checkout)
            phase.checkout, phase.session = checkout.id, session.id
        if phase.status is PhaseStatus.VERIFYING:
            kind, prompt = GATE, f"Check the phase: {phase.name}"
        else:
            kind, prompt = WORK, phase_prompt(board, phase, interrupted)
        phase.turn = await self._submit(campaign, session, kind, prompt, {"phase": phase.number})
        await phase.save()

    async def _checkout_for(self, board: Board, phase: Phase) -> CheckoutRow:
        """The checkout that made the last checkpoint is handed on, which saves its set-up."""
        busy = {other.checkout for other in board.phases if other.status not in DONE}
        free = [done.checkout for done in board.having(*DONE) if done.commit == board.campaign.commit]
        if checkout_id := phase.checkout or next((each for each in free if each not in busy), None):
            return await CheckoutRow.get(id=checkout_id)
        return await self._checkout(board.campaign, str(phase.number + 1))

    async def _checkout(self, campaign: Campaign, suffix: str) -> CheckoutRow:
        checkout_id = f"{campaign.id}-{suffix}"
        return await CheckoutRow.get_or_none(id=checkout_id) or await CheckoutRow.create(
            id=checkout_id, workspace=campaign.checkout.workspace, start=campaign.commit, campaign=campaign.id
        )

    async def _submit(self, campaign: Campaign, session: Session, kind: str, prompt: str, data: dict[str, int]) -> int:
        campaign.turns += 1
        asker = replace(campaign.asker, key=f"campaign:{campaign.id}:{campaign.turns}", origin=Origin.CAMPAIGN)
        mode = Mode(campaign.mode) if campaign.mode else None
        turn = await self._road.queue.submit(
            session, asker, prompt, kind=kind, data={"campaign": campaign.id, **data}, mode=mode
        )
        return int(turn.id)

    async def _unwanted(self, board: Board) -> list[Turn]:
        campaign = board.campaign
        halted = campaign.status not in LIVE or (campaign.status is CampaignStatus.PAUSED and not campaign.resume_at)
        turns = Turn.filter(session__checkout__campaign=campaign.id, status__in=UNFINISHED)
        if halted or (campaign.status in _WORKING and _is_out_of_time(board)):
            return await turns
        return await turns.filter(id=campaign.turn) if campaign.turn and campaign.redraft else []

    async def _end(self, board: Board) -> None:
        """Where the thread has no session, what is written next goes on from the campaign's branch."""
        campaign = board.campaign
        campaign.ended_at = self._clock.now()
        for phase in board.phases:
            if phase.status not in DONE:
                await board.move(phase, PhaseStatus.CANCELLED, Cause.PERSON, campaign.reason)
        if campaign.status is CampaignStatus.COMPLETED and not await self._road.sessions.current(campaign.address):
            await self._road.sessions.open(campaign.asker, takes_messages=True, checkout=campaign.checkout)


def _is_out_of_time(board: Board) -> bool:
    return board.campaign.seconds >= board.campaign.max_seconds


async def _gate_is_taken(board: Board) -> bool:
    return await Turn.exists(id__in=[phase.turn for phase in board.phases if phase.turn], kind=GATE)
