"""What a phase's finished turn means for the campaign. Only a stored verdict or a person moves a phase to its end."""

import hashlib
from datetime import datetime, timedelta

from hub.campaigns.board import Board
from hub.campaigns.work import CONFLICT, WORK
from hub.core.markup import counted, literal, shorten
from hub.core.turns import TurnStatus
from hub.policy.budgets import OUT_OF_BUDGET
from hub.proof.report import Verdict
from hub.runners.errors import Failure
from hub.runners.turns import Ending
from hub.sessions.outcome import Reason
from hub.sessions.prompter import UNAVAILABLE
from hub.store.models import Judgement, Phase, Turn
from hub.store.models.campaigns import CampaignStatus, PhaseStatus
from hub.store.models.ledger import Cause, EntryKind
from hub.verification.wording import findings, report_of

SET_ASIDE = "campaign"
"""The reason of a turn that the campaign itself stopped. Its step is simply taken again."""
MOST_DETOURS = 20
MOST_CONFLICT_ROUNDS = 3
MOST_OUTAGES = 60
"""In a row, which is more than a day of waiting."""
LONGEST_HAND_OFF = 2_000
_FIRST_PAUSE, _LONGEST_PAUSE = 10, 1800
_NEEDS_ROOM = (Failure.CONTEXT_FULL, Failure.SESSION_LOST, Ending.CUT_SHORT)
_NEEDS_A_PERSON = (
    *(Failure.SIGNED_OUT, Failure.AGENT_MISSING, Failure.NO_SANDBOX, Failure.CHECKOUT),
    *(Reason.CRASHES, Reason.ERROR),
)


async def take_result(board: Board, phase: Phase, turn: Turn, now: datetime) -> None:
    phase.turn = None
    if phase.status is PhaseStatus.PARKED and turn.reason != SET_ASIDE and turn.status is not TurnStatus.STOPPED:
        await board.move(phase, phase.resumes_as, Cause.PERSON, "The approval was answered.")
    if judgement := await Judgement.get_or_none(turn=turn.id):
        await _take_verdict(board, phase, judgement)
    elif phase.status is PhaseStatus.PARKED or turn.reason in (SET_ASIDE, Reason.STEERED):
        pass
    elif turn.status is TurnStatus.COMPLETED and turn.kind == WORK:
        board.campaign.outages = 0
        phase.worked = True
        phase.hand_off = phase.hand_off if phase.conflicts else turn.answer[-LONGEST_HAND_OFF:]
        await board.move(phase, PhaseStatus.VERIFYING, Cause.PROGRESS, "The agent says that it is done.")
    else:
        await _take_setback(board, phase, turn, now)
    await phase.save()


async def _take_setback(board: Board, phase: Phase, turn: Turn, now: datetime) -> None:
    campaign = board.campaign
    if turn.reason == Reason.ASKED:
        if campaign.status is CampaignStatus.RUNNING:
            board.become(CampaignStatus.PAUSED, f"{turn.detail} `!campaign resume` goes on.")
    elif turn.reason in UNAVAILABLE and campaign.outages < MOST_OUTAGES:
        if campaign.status is CampaignStatus.RUNNING:
            board.become(CampaignStatus.PAUSED, f"{turn.detail} The campaign resumes by itself.")
            campaign.resume_at = now + timedelta(seconds=min(_FIRST_PAUSE * 2**campaign.outages, _LONGEST_PAUSE))
            campaign.outages += 1
    elif turn.reason in _NEEDS_ROOM and phase.detours < MOST_DETOURS:
        phase.detours, phase.session = phase.detours + 1, None
    elif turn.reason == CONFLICT and phase.detours < MOST_CONFLICT_ROUNDS:
        phase.detours += 1
        await board.move(phase, PhaseStatus.RUNNING, Cause.OBSTACLE, turn.detail)
    elif turn.reason == OUT_OF_BUDGET:
        await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, turn.detail)
    elif turn.kind != WORK or turn.reason in (*_NEEDS_A_PERSON, *_NEEDS_ROOM, *UNAVAILABLE):
        await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, turn.detail)
    elif board.plan.phases[phase.number].has_checks:
        phase.worked = True
        await board.move(phase, PhaseStatus.VERIFYING, Cause.OBSTACLE, turn.detail)
    else:
        # Without checks of its own, half-done work could slip past the workspace's.
        phase.attempts += 1
        phase.brief = f"Your turn ended before you had finished: {turn.detail}"
        await _try_again(board, phase, shorten(turn.detail, 300), same_as_before=False)


async def _take_verdict(board: Board, phase: Phase, judgement: Judgement) -> None:
    report, was_attempt = report_of(judgement), phase.worked
    gist = "; ".join(f"{result.name}: {shorten(result.detail, 160)}" for result in report.problems[:3])
    phase.judgement, phase.commit, phase.conflicts = judgement.id, judgement.commit, []
    if judgement.verdict is Verdict.BLOCKED:
        await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, f"The gate could not run. {literal(gist)}")
        return
    phase.attempts, phase.worked, phase.detours = phase.attempts + was_attempt, False, 0
    if was_attempt or judgement.verdict is Verdict.FAILED:
        phase.signed_by = ""
    if judgement.verdict is Verdict.PASSED:
        await checkpoint(board, phase, PhaseStatus.PASSED, Cause.VERDICT, f"Proven on tree {judgement.tree}.")
    elif judgement.verdict is Verdict.UNKNOWN and phase.signed_by:
        await sign_off(board, phase)
    elif judgement.verdict is Verdict.UNKNOWN:
        await board.move(phase, PhaseStatus.UNKNOWN, Cause.VERDICT, literal(gist) or "There is nothing to judge it by.")
    else:
        failure = hashlib.sha256(repr((judgement.tree, sorted(each.id for each in report.problems))).encode())
        same_as_before = was_attempt and failure.hexdigest() == phase.failure
        phase.failure, phase.brief = failure.hexdigest(), findings(report)
        await board.ledger.write(board.campaign.id, EntryKind.REJECTED, f"{phase.name}, attempt {phase.attempts}", gist)
        await _try_again(board, phase, literal(gist), same_as_before)


async def _try_again(board: Board, phase: Phase, gist: str, same_as_before: bool) -> None:
    if phase.attempts < phase.max_attempts and not same_as_before:
        await board.move(phase, PhaseStatus.RUNNING, Cause.VERDICT, gist)
        return
    why = f"It is out of attempts, after {counted(phase.attempts, 'attempt')}."
    why = "The agent changed nothing, and the same fault came again." if same_as_before else why
    await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, f"{why} {gist}")
    phase.resumes_as = PhaseStatus.RUNNING


async def sign_off(board: Board, phase: Phase) -> None:
    reason = f"Signed off by {literal(phase.signed_by)}, with no proof."
    await checkpoint(board, phase, PhaseStatus.SIGNED_OFF, Cause.PERSON, reason)


async def checkpoint(board: Board, phase: Phase, status: PhaseStatus, cause: Cause, reason: str) -> None:
    """The phase's judged commit holds the last checkpoint, so the branch only ever moves forward."""
    board.campaign.commit, phase.brief = phase.commit, ""
    await board.move(phase, status, cause, reason)
    await board.ledger.write(board.campaign.id, EntryKind.ARTIFACT, f"{phase.name}: commit {(phase.commit or '')[:12]}")
