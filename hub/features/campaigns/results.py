"""What a phase's finished turn means for the campaign."""

from datetime import datetime, timedelta

from hub.core.durations import format_duration
from hub.core.markup import shorten
from hub.core.turns import UNFINISHED, TurnStatus
from hub.engine.policy.budgets import OUT_OF_BUDGET
from hub.engine.turns.outcome import Reason
from hub.engine.turns.prompter import UNAVAILABLE
from hub.execution.runner.errors import Failure
from hub.execution.runner.turns import Ending
from hub.features.campaigns.models import LIVE, CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.state import WORKING, CampaignState
from hub.features.campaigns.verdicts import take_verdict, try_again
from hub.features.campaigns.work import CONFLICT, GATE, UNMERGEABLE, WORK
from hub.features.ledger.api import Cause
from hub.features.verdicts.api import Judgement
from hub.store.models import Turn

SET_ASIDE = "campaign"
"""The reason of a turn that the campaign itself stopped. Its step is simply taken again."""
MOST_FRESH_SESSIONS = 20
MOST_GATE_ROUNDS = 3
"""That end without a verdict, such as in a conflict."""
MOST_OUTAGES = 60
"""In a row, which is more than a day of waiting."""
LONGEST_HAND_OFF = 2_000
_FIRST_PAUSE = 10
_LONGEST_PAUSE = 1800
_NEEDS_ROOM = (Failure.CONTEXT_FULL, Failure.SESSION_LOST, Ending.CUT_SHORT)
_NEEDS_A_PERSON = (
    *(Failure.SIGNED_OUT, Failure.AGENT_MISSING, Failure.NO_SANDBOX, Failure.CHECKOUT),
    *(Reason.CRASHES, Reason.ERROR),
)


def why_it_ended(turn: Turn) -> str:
    return turn.detail.strip() or "The turn ended early, and gave no reason."


async def take_results(board: CampaignState, now: datetime) -> None:
    for phase in board.phases:
        if phase.turn and (turn := await Turn.get(id=phase.turn)).status not in UNFINISHED:
            await board.release(phase)
            phase.turn = None
            await _take_result(board, phase, turn, now)
            await phase.save()


async def _take_result(board: CampaignState, phase: Phase, turn: Turn, now: datetime) -> None:
    if judgement := await Judgement.get_or_none(turn=turn.id):
        await take_verdict(board, phase, judgement)
    elif turn.status is TurnStatus.COMPLETED and turn.kind == WORK:
        board.campaign.outages = 0
        phase.worked = True
        if not (phase.conflicts or phase.brief.startswith(UNMERGEABLE)):
            phase.hand_off = turn.answer[-LONGEST_HAND_OFF:]
            phase.detours = 0
        await board.move(phase, PhaseStatus.VERIFYING, Cause.PROGRESS, "The agent says that it is done.")
    elif turn.reason == Reason.ASKED:
        if board.campaign.status in LIVE:
            board.become(CampaignStatus.PAUSED, f"{why_it_ended(turn)} `!campaign resume` goes on.")
    elif turn.reason in UNAVAILABLE and board.campaign.outages < MOST_OUTAGES:
        _wait_out(board, turn, now)
    elif phase.status is not PhaseStatus.PARKED and turn.reason not in (SET_ASIDE, Reason.STEERED):
        await (_take_gate_setback if turn.kind == GATE else _take_work_setback)(board, phase, turn)


def _wait_out(board: CampaignState, turn: Turn, now: datetime) -> None:
    campaign = board.campaign
    if campaign.status in WORKING:
        pause = min(_FIRST_PAUSE * 2**campaign.outages, _LONGEST_PAUSE)
        cause = "has hit a rate limit" if turn.reason == Failure.RATE_LIMITED else "cannot reach its model"
        reason = f"`{turn.agent}` {cause}. The campaign resumes by itself after {format_duration(pause)}."
        board.become(CampaignStatus.PAUSED, reason)
        campaign.resume_at = now + timedelta(seconds=pause)
        campaign.outages = campaign.outages + 1


async def _take_gate_setback(board: CampaignState, phase: Phase, turn: Turn) -> None:
    """A gate that crashes cut off has changed nothing, so it simply runs again."""
    if turn.reason not in (CONFLICT, Reason.CRASHES) or phase.detours >= MOST_GATE_ROUNDS:
        await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, why_it_ended(turn))
        return
    phase.detours += 1
    if turn.reason == CONFLICT:
        phase.brief = phase.brief if phase.conflicts else turn.detail
        await board.move(phase, PhaseStatus.RUNNING, Cause.OBSTACLE, why_it_ended(turn))


async def _take_work_setback(board: CampaignState, phase: Phase, turn: Turn) -> None:
    why = why_it_ended(turn)
    if turn.reason in _NEEDS_ROOM and phase.detours < MOST_FRESH_SESSIONS:
        phase.detours = phase.detours + 1
        phase.session = None
    elif turn.reason == OUT_OF_BUDGET:
        await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, why)
    elif turn.reason in (*_NEEDS_A_PERSON, *_NEEDS_ROOM, *UNAVAILABLE):
        await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, why)
    elif board.plan.phases[phase.number].proof.checks:
        phase.worked = True
        await board.move(phase, PhaseStatus.VERIFYING, Cause.OBSTACLE, why)
    else:
        # Without checks of its own, half-done work could slip past the workspace's.
        phase.attempts = phase.attempts + 1
        phase.worked = False
        phase.brief = f"Your turn ended before you had finished: {why}"
        await try_again(board, phase, Cause.OBSTACLE, shorten(why, 300))
