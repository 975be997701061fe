"""Takes a campaign from its stored state to the next. Each step is one transaction, so a crash repeats none."""

from hub.core.errors import NightdeskError
from hub.core.events import ApprovalChanged, TurnFinished
from hub.core.lanes import Lanes
from hub.engine.engine import Engine
from hub.engine.policy.budgets import WARN_AT
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import stopped
from hub.features.campaigns import progress
from hub.features.campaigns.dispatch import PhaseDispatcher
from hub.features.campaigns.events import CampaignChanged
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus, PhaseStatus
from hub.features.campaigns.notifier import Voice
from hub.features.campaigns.results import SET_ASIDE, take_results
from hub.features.campaigns.state import DONE, WORKING, CampaignState
from hub.features.ledger.api import Cause, Ledger
from hub.store.models import CheckoutRow, Turn
from hub.store.transactions import after_commit, atomic

_TICK = 60
"""Seconds between looks at a running campaign, which is the most running time that a crash can forget."""


class CampaignRunner:
    def __init__(self, engine: Engine, ledger: Ledger) -> None:
        self._engine = engine
        self._ledger = ledger
        self._clock = engine.clock
        self._voice = Voice(engine)
        self._dispatcher = PhaseDispatcher(engine)
        self._lanes = Lanes("campaign", self._advance, engine.clock)
        self._running_since: dict[str, float] = {}
        self._live: set[str] = set()
        engine.events.subscribe(TurnFinished, self._wake_for)
        engine.events.subscribe(ApprovalChanged, self._wake_for)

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
        if not self.is_idle:
            for campaign in await Campaign.filter(address=event.address, ended_at=None).only("id"):
                self._lanes.wake(campaign.id)

    async def _advance(self, campaign_id: str) -> None:
        problem = await self._move_branch(await Campaign.get(id=campaign_id).select_related("checkout"))
        for turn in await self._step(campaign_id, problem):
            await self._engine.queue.stop(turn, stopped(SET_ASIDE, "Stopped by its campaign. The work so far is kept."))

    async def _move_branch(self, campaign: Campaign) -> str:
        """Gives what kept the branch from the last checkpoint, if anything did."""
        checkout = campaign.checkout
        if not campaign.commit or campaign.commit == checkout.commit or campaign.ended_at:
            return ""
        try:
            snapshot = await self._engine.runner.place_branch(as_checkout(checkout), campaign.commit)
        except NightdeskError as error:
            return str(error)
        if not snapshot.notes:
            await CheckoutRow.filter(id=checkout.id).update(commit=snapshot.commit, tree=snapshot.tree)
        return " ".join(snapshot.notes)

    @atomic
    async def _step(self, campaign_id: str, branch_problem: str) -> list[Turn]:
        """Gives the turns to stop."""
        board = await CampaignState.hold(campaign_id, self._ledger)
        campaign = board.campaign
        if campaign.ended_at:
            return []
        checkpoint = campaign.commit
        if (since := self._running_since.get(campaign_id)) is not None:
            campaign.seconds += self._clock.monotonic() - since
        waits = await self._move_on(board, branch_problem)
        unwanted = await self._dispatcher.unwanted(board)
        if board.branch_lags and (campaign.commit != checkpoint or not branch_problem):
            self.wake(campaign_id)
        elif campaign.status not in LIVE and not unwanted:
            await self._end(board)
        await self._voice.speak(board)
        self._announce(campaign)
        await board.save()
        after_commit(lambda: self._keep_time(campaign, [*waits, _TICK] if branch_problem else waits))
        return unwanted

    async def _move_on(self, board: CampaignState, branch_problem: str) -> list[float]:
        """Gives the seconds after which an approval will have waited too long."""
        campaign = board.campaign
        now = self._clock.now()
        waits = []
        await take_results(board, now)
        if campaign.resume_at and campaign.resume_at <= now:
            board.become(CampaignStatus.RUNNING)
        if campaign.status is CampaignStatus.PLANNING:
            await self._dispatcher.draft(campaign)
        elif campaign.status in WORKING:
            waits = await progress.watch_approvals(board, now, self._engine.settings.approvals.timeout)
            await progress.move_phases(board)
            await self._dispatcher.start_turns(board)
            progress.settle(board, branch_problem)
        return waits

    def _announce(self, campaign: Campaign) -> None:
        """An end is announced only together with its report."""
        if campaign.announced != campaign.status and (campaign.ended_at or campaign.status in LIVE):
            campaign.announced = campaign.status
            changed = CampaignChanged(campaign.id, campaign.address, campaign.status)
            after_commit(lambda: self._engine.events.publish(changed))

    def _keep_time(self, campaign: Campaign, waits: list[float]) -> None:
        self._running_since.pop(campaign.id, None)
        if campaign.ended_at:
            self._live.discard(campaign.id)
            return
        if campaign.status is CampaignStatus.RUNNING:
            self._running_since[campaign.id] = self._clock.monotonic()
            marks = (campaign.max_seconds * share - campaign.seconds for share in (WARN_AT, 1))
            waits = [*waits, _TICK, *(seconds for seconds in marks if seconds > 0)]
        if campaign.resume_at:
            waits = [*waits, (campaign.resume_at - self._clock.now()).total_seconds()]
        if waits:
            self._lanes.wake_later(campaign.id, max(0, min(waits)))

    async def _end(self, board: CampaignState) -> None:
        """Where the thread has no session, what is written next goes on from the campaign's branch."""
        campaign = board.campaign
        campaign.ended_at = self._clock.now()
        for phase in board.phases:
            if phase.status not in DONE:
                await board.move(phase, PhaseStatus.CANCELLED, Cause.PERSON, campaign.reason)
        if campaign.status is CampaignStatus.COMPLETED and not await self._engine.sessions.current(campaign.address):
            await self._engine.sessions.open(campaign.asker, takes_messages=True, checkout=campaign.checkout)
