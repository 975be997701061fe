"""Takes a campaign from its stored state to the next. Each step is one transaction, so a crash repeats none."""

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.events import ApprovalChanged, Events, TurnFinished
from hub.core.lanes import Lanes
from hub.engine.policy.budgets import WARN_AT
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import stopped
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.sessions import Sessions
from hub.execution.runner.protocol import Runner
from hub.features.campaigns import progress
from hub.features.campaigns.dispatch import PhaseDispatcher
from hub.features.campaigns.events import CampaignChanged
from hub.features.campaigns.models import LIVE, Campaign, CampaignStatus, PhaseStatus
from hub.features.campaigns.notifier import CampaignNotifier
from hub.features.campaigns.results import STOPPED_BY_CAMPAIGN, take_results
from hub.features.campaigns.state import DONE, WORKING, CampaignState
from hub.features.ledger.api import Cause, Ledger
from hub.store.models import CheckoutRow, Turn
from hub.store.transactions import after_commit, atomic

_TICK = 60
"""Seconds between the steps of a running campaign. A crash loses at most this much of its recorded running time."""


class CampaignRunner:
    """Runs every live campaign. Each has a lane, which takes one step whenever something wakes it."""

    def __init__(
        self,
        *,
        dispatcher: PhaseDispatcher,
        notifier: CampaignNotifier,
        ledger: Ledger,
        sessions: Sessions,
        queue: TurnQueue,
        runner: Runner,
        events: Events,
        clock: Clock,
        approval_timeout: float,
    ) -> None:
        self._dispatcher = dispatcher
        self._notifier = notifier
        self._ledger = ledger
        self._sessions = sessions
        self._queue = queue
        self._runner = runner
        self._events = events
        self._clock = clock
        self._approval_timeout = approval_timeout
        self._lanes = Lanes("campaign", self._advance, clock)
        self._running_since: dict[str, float] = {}
        self._live: set[str] = set()

    async def start(self) -> None:
        for campaign in await Campaign.filter(ended_at=None).only("id"):
            self.wake(campaign.id)

    async def close(self) -> None:
        await self._lanes.close()

    @property
    def is_idle(self) -> bool:
        """Whether no campaign is live, in which case callers can skip their queries."""
        return not self._live

    def wake(self, campaign_id: str) -> None:
        """Has the campaign take a step once the current transaction commits."""
        self._live.add(campaign_id)
        after_commit(lambda: self._lanes.wake(campaign_id))

    async def wake_at_address(self, event: TurnFinished | ApprovalChanged) -> None:
        if not self.is_idle:
            for campaign in await Campaign.filter(address=event.address, ended_at=None).only("id"):
                self._lanes.wake(campaign.id)

    async def _advance(self, campaign_id: str) -> None:
        problem = await self._move_branch(await Campaign.get(id=campaign_id).select_related("checkout"))
        for turn in await self._step(campaign_id, problem):
            await self._queue.stop(
                turn, stopped(STOPPED_BY_CAMPAIGN, "Stopped by its campaign. The work so far is kept.")
            )

    async def _move_branch(self, campaign: Campaign) -> str:
        """Moves the campaign's branch to the last checkpoint. Returns what prevented that, or an empty text."""
        checkout = campaign.checkout
        if not campaign.commit or campaign.commit == checkout.commit or campaign.ended_at:
            return ""
        try:
            snapshot = await self._runner.place_branch(as_checkout(checkout), campaign.commit)
        except NightdeskError as error:
            return str(error)
        if not snapshot.notes:
            await CheckoutRow.filter(id=checkout.id).update(commit=snapshot.commit, tree=snapshot.tree)
        return " ".join(snapshot.notes)

    @atomic
    async def _step(self, campaign_id: str, branch_problem: str) -> list[Turn]:
        """Advances the campaign and updates its messages. Returns the turns that the caller must stop."""
        state = await CampaignState.load_for_update(campaign_id, self._ledger)
        campaign = state.campaign
        if campaign.ended_at:
            return []
        checkpoint = campaign.commit
        if (since := self._running_since.get(campaign_id)) is not None:
            campaign.seconds += self._clock.monotonic() - since
        waits = await self._make_progress(state, branch_problem)
        turns_to_stop = await self._dispatcher.turns_to_stop(state)
        if state.branch_is_behind and (campaign.commit != checkpoint or not branch_problem):
            self.wake(campaign_id)
        elif campaign.status not in LIVE and not turns_to_stop:
            await self._end(state)
        await self._notifier.update(state)
        self._publish_status(campaign)
        await state.save()
        if branch_problem:
            waits.append(_TICK)
        after_commit(lambda: self._schedule_next_step(campaign, waits))
        return turns_to_stop

    async def _make_progress(self, state: CampaignState, branch_problem: str) -> list[float]:
        """Takes in results and submits turns. Returns the seconds until each open approval is overdue."""
        campaign = state.campaign
        now = self._clock.now()
        waits = []
        await take_results(state, now)
        if campaign.resume_at and campaign.resume_at <= now:
            state.set_status(CampaignStatus.RUNNING)
        if campaign.status is CampaignStatus.PLANNING:
            await self._dispatcher.draft(campaign)
        elif campaign.status in WORKING:
            waits = await progress.watch_approvals(state, now, self._approval_timeout)
            await progress.advance_phases(state)
            await self._dispatcher.start_turns(state)
            progress.derive_status(state, branch_problem)
        return waits

    def _publish_status(self, campaign: Campaign) -> None:
        """Publishes a changed status. An end is published only in the step that posts the report."""
        if campaign.announced != campaign.status and (campaign.ended_at or campaign.status in LIVE):
            campaign.announced = campaign.status
            changed = CampaignChanged(campaign.id, campaign.address, campaign.status)
            after_commit(lambda: self._events.publish(changed))

    def _schedule_next_step(self, campaign: Campaign, waits: list[float]) -> None:
        """Wakes the campaign again at the earliest of `waits`, its time limits and the end of its pause."""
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

    async def _end(self, state: CampaignState) -> None:
        """Cancels unfinished phases. After success, a thread with no session gets one on the campaign's branch."""
        campaign = state.campaign
        campaign.ended_at = self._clock.now()
        for phase in state.phases:
            if phase.status not in DONE:
                await state.move_phase(phase, PhaseStatus.CANCELLED, Cause.PERSON, campaign.reason)
        if campaign.status is CampaignStatus.COMPLETED and not await self._sessions.current(campaign.address):
            await self._sessions.open(campaign.asker, takes_messages=True, checkout=campaign.checkout)
