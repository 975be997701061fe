"""What moves a working campaign between its turns' results: the plan's order, the clock and approvals."""

from datetime import datetime

from hub.core.durations import format_duration
from hub.features.campaigns.models import CampaignStatus, PhaseStatus
from hub.features.campaigns.state import ACTIVE, DONE, STUCK, CampaignState
from hub.features.ledger.api import Cause
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState


async def watch_approvals(board: CampaignState, now: datetime, patience: float) -> list[float]:
    """An unanswered approval parks its phase until it is answered. Gives the seconds that the others have left."""
    waits = []
    for phase in board.phases:
        if phase.turn is None:
            continue
        cards = await Approval.filter(turn_id=phase.turn, state=ApprovalState.WAITING)
        left = {card.id: patience - (now - card.asked_at).total_seconds() for card in cards}
        waits += [seconds for seconds in left.values() if seconds > 0]
        overdue = ", ".join(f"`{card}`" for card, seconds in left.items() if seconds <= 0)
        if overdue and phase.status in ACTIVE:
            await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, f"The approval {overdue} waits for an answer.")
        elif not overdue:
            await board.release(phase)
    return waits


async def move_phases(board: CampaignState) -> None:
    for phase in board.having(PhaseStatus.WAITING):
        if all(board.phases[index].status in DONE for index in board.plan.phases[phase.number].after):
            await board.move(phase, PhaseStatus.RUNNING, Cause.PLAN, "It is next in the plan.")
    if board.is_out_of_time:
        reason = f"The campaign is out of time, after {format_duration(board.campaign.seconds)}."
        for phase in board.having(*ACTIVE):
            await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, reason)


def settle(board: CampaignState, branch_problem: str) -> None:
    """The campaign's status follows from its phases'. This is the only way to `completed`."""
    if board.having(*ACTIVE):
        board.become(CampaignStatus.RUNNING, branch_problem)
    elif board.having(*STUCK):
        board.become(CampaignStatus.PARKED)
    elif board.having(*DONE) == board.phases and not board.branch_lags:
        board.become(CampaignStatus.COMPLETED)
    elif branch_problem:
        board.become(CampaignStatus.PARKED, f"Every phase is done, but the branch lags behind. {branch_problem}")
