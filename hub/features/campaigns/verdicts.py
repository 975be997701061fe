"""What a verdict or a sign-off means for a phase. Nothing else moves a phase to its end."""

import hashlib

from hub.core.markup import counted, literal, shorten
from hub.features.campaigns.models import Phase, PhaseStatus
from hub.features.campaigns.state import CampaignState
from hub.features.ledger.api import Cause, EntryKind
from hub.features.verdicts.api import Judgement, findings, report_of
from hub.proof.report import Report, Verdict
from hub.store.models import CheckoutRow


async def take_verdict(board: CampaignState, phase: Phase, judgement: Judgement) -> None:
    report = report_of(judgement)
    was_attempt = phase.worked
    phase.judgement = judgement.id
    phase.commit = judgement.commit
    phase.conflicts = []
    if judgement.verdict is Verdict.BLOCKED:
        reason = f"The gate could not run. {literal(_gist(report))}"
        await board.move(phase, PhaseStatus.PARKED, Cause.OBSTACLE, reason)
        return
    phase.attempts = phase.attempts + was_attempt
    phase.worked = False
    phase.detours = 0
    # A sign-off outlasts a merge, but no further work.
    if was_attempt or judgement.verdict is not Verdict.UNKNOWN:
        phase.signed_by = ""
    if judgement.verdict is Verdict.PASSED:
        await _take_pass(board, phase, judgement, report)
    elif judgement.verdict is Verdict.FAILED:
        await _take_failure(board, phase, judgement.tree, report, was_attempt)
    elif phase.signed_by:
        await sign_off(board, phase)
    else:
        phase.brief = findings(report)
        await board.move(phase, PhaseStatus.UNKNOWN, Cause.VERDICT, literal(_gist(report)))


async def sign_off(board: CampaignState, phase: Phase) -> None:
    reason = f"Signed off by {literal(phase.signed_by)}, with no proof."
    await _checkpoint(board, phase, PhaseStatus.SIGNED_OFF, Cause.PERSON, reason)


async def try_again(board: CampaignState, phase: Phase, cause: Cause, fault: str) -> None:
    if phase.attempts < phase.max_attempts:
        await board.move(phase, PhaseStatus.RUNNING, cause, fault)
    else:
        await _give_up(board, phase, f"It is out of attempts, after {counted(phase.attempts, 'attempt')}. {fault}")


async def _take_pass(board: CampaignState, phase: Phase, judgement: Judgement, report: Report) -> None:
    await _checkpoint(board, phase, PhaseStatus.PASSED, Cause.VERDICT, f"Proven on tree {(judgement.tree or '')[:12]}.")
    if phase.status is PhaseStatus.PASSED and any(result.accepted for result in report.checks):
        earlier = await Judgement.filter(checkout=judgement.checkout).order_by("at").only("id", "accepted_by")
        phase.signed_by = ", ".join(dict.fromkeys(each.accepted_by for each in earlier if each.accepted_by))


async def _take_failure(
    board: CampaignState, phase: Phase, tree: str | None, report: Report, was_attempt: bool
) -> None:
    gist = _gist(report)
    failure = hashlib.sha256(repr((tree, sorted(each.id for each in report.problems))).encode()).hexdigest()
    same_as_before = was_attempt and failure == phase.failure
    phase.failure = failure
    phase.brief = findings(report)
    await board.ledger.write(board.campaign.id, EntryKind.REJECTED, f"{phase.name}, attempt {phase.attempts}", gist)
    if same_as_before:
        await _give_up(board, phase, f"The agent changed nothing, and the same fault came again. {literal(gist)}")
    else:
        await try_again(board, phase, Cause.VERDICT, literal(gist))


async def _give_up(board: CampaignState, phase: Phase, reason: str) -> None:
    await board.move(phase, PhaseStatus.PARKED, Cause.LIMIT, reason)
    phase.resumes_as = PhaseStatus.RUNNING


async def _checkpoint(board: CampaignState, phase: Phase, status: PhaseStatus, cause: Cause, reason: str) -> None:
    """Only work that was judged on top of the last checkpoint becomes the next, so the branch never loses any."""
    if not (phase.commit and await CheckoutRow.exists(id=phase.checkout, base_commit=board.campaign.commit)):
        await board.move(phase, PhaseStatus.VERIFYING, cause, f"{reason} It is yet to be merged with newer work.")
        return
    board.campaign.commit = phase.commit
    phase.brief = ""
    await board.move(phase, status, cause, reason)
    await board.ledger.write(board.campaign.id, EntryKind.ARTIFACT, f"{phase.name}: commit {phase.commit[:12]}")


def _gist(report: Report) -> str:
    problems = (f"{result.name}: {shorten(result.detail, 160)}" for result in report.problems[:3])
    return "; ".join(problems) or "The gate named no finding."
