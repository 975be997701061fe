"""What a campaign says in its thread. A verdict's words are left to the verdicts."""

from hub.core.durations import format_duration
from hub.core.markup import code_block, code_span, counted, literal
from hub.core.messages import Button, Reply
from hub.engine.policy.spending import Spent, dollars
from hub.features.campaigns.models import CampaignStatus, Phase, PhaseStatus
from hub.features.campaigns.state import DONE, STUCK, WORKING, CampaignState

BUTTON_PREFIX = "campaign"
_MOST_SIGN_OFFS = 3


def _line(phase: Phase, with_reason: bool = False) -> str:
    attempt = f"attempt {phase.attempts + 1} of {phase.max_attempts}"
    excused = f", but for findings that {literal(phase.signed_by)} accepted as intended" if phase.signed_by else ""
    icon, words = {
        PhaseStatus.WAITING: ("▫️", "not begun"),
        PhaseStatus.RUNNING: ("⏳", attempt),
        PhaseStatus.VERIFYING: ("🔍", "at the gate"),
        PhaseStatus.PARKED: ("✋", "needs a person"),
        PhaseStatus.UNKNOWN: ("❔", "needs a sign-off"),
        PhaseStatus.PASSED: ("✅", f"proven in {counted(phase.attempts, 'attempt')}{excused}"),
        PhaseStatus.SIGNED_OFF: ("✍️", f"signed off by {literal(phase.signed_by)}, with no proof"),
        PhaseStatus.CANCELLED: ("✖️", "not finished"),
    }[phase.status]
    reason = f". {phase.reason}" if with_reason and phase.status in STUCK else ""
    return f"{phase.number + 1}. {icon} **{literal(phase.name)}**: {words}{reason}"


def _heading(board: CampaignState) -> str:
    campaign = board.campaign
    return f"**Campaign {campaign.status}: {literal(campaign.title[:200])}** (`{campaign.id}`)"


def status_text(board: CampaignState, spent: Spent, with_reasons: bool = False) -> str:
    campaign = board.campaign
    cap = f" of {dollars(campaign.max_usd)}" if campaign.max_usd else ""
    cost = f"Cost: {dollars(spent.usd)}{cap}." if spent.priced_turns else "No cost has been reported."
    lines = [_heading(board), *(_line(phase, with_reasons) for phase in board.phases), ""]
    return "\n".join(
        [*lines, *filter(None, [campaign.reason]), f"Branch {code_span(campaign.checkout.branch or '')}. {cost}"]
    )


def report_text(board: CampaignState, spent: Spent) -> str:
    campaign = board.campaign
    unproven = board.having(PhaseStatus.SIGNED_OFF)
    done = len(board.having(*DONE))
    lines = [_heading(board), *map(_line, board.phases), "", *filter(None, [campaign.reason])]
    if unproven:
        lines.append(f"The hub has no proof of {counted(len(unproven), 'phase')}; a person's word stands for it.")
    branch = code_span(campaign.checkout.branch or "")
    if not done:
        lines.append(f"The branch {branch} holds no new work.")
    elif board.branch_lags:
        lines.append(f"The branch {branch} could not be moved. The finished work is the commit `{campaign.commit}`.")
    else:
        holds = "all of it" if done == len(board.phases) else f"the {counted(done, 'finished phase')}"
        lines.append(f"The branch {branch} holds {holds}.")
    if begun := [phase.checkout for phase in board.phases if phase.checkout and phase.status not in DONE]:
        lines.append(f"Unfinished work, if any, is on {', '.join(code_span(f'nightdesk/{each}') for each in begun)}.")
    return "\n".join([*lines, f"It ran for {format_duration(campaign.seconds)}: {spent}."])


def notice_text(board: CampaignState) -> str:
    """What the campaign needs from a person. Empty when it needs nothing."""
    campaign = board.campaign
    if board.awaits_approval:
        lead = "**Approve this plan?** It and its checks are frozen from then on. Write in this thread to change it."
        return f"{lead}\n{code_block(campaign.plan.strip(), 'markdown')}"
    if campaign.status is CampaignStatus.PLANNING and campaign.reason:
        return f"There is no plan to approve. {campaign.reason} Write in this thread to have it drafted again."
    lines = [f"- **{literal(phase.name)}**: {phase.reason}" for phase in board.having(*STUCK)]
    if campaign.status is CampaignStatus.PARKED and campaign.reason:
        lines.append(campaign.reason)
    if campaign.status not in WORKING or not lines:
        return ""
    return "\n".join([f"✋ Work on **{literal(campaign.title)}** is parked, and needs a person.", *lines])


def notice(board: CampaignState) -> Reply:
    campaign = board.campaign
    choices = {}
    if board.awaits_approval:
        choices["approve"] = "Approve"
    unsigned = board.having(PhaseStatus.UNKNOWN)[:_MOST_SIGN_OFFS]
    for phase in unsigned:
        choices[f"sign-off {phase.number + 1}"] = "Sign off" + (f" phase {phase.number + 1}" if unsigned[1:] else "")
    stuck = board.having(*STUCK)
    # A phase that waits for an approval goes on by that card's buttons.
    if campaign.status in WORKING and (board.is_out_of_time or not stuck or not all(phase.turn for phase in stuck)):
        choices["retry"] = "Retry"
    choices["cancel"] = "Cancel"
    token = f"{BUTTON_PREFIX}:{campaign.id}:{campaign.notices}"
    buttons = tuple(Button(label, f"{token}:{action}") for action, label in choices.items())
    commands = " or ".join(f"`!campaign {action}`" for action in choices)
    return Reply(campaign.notice, f"Or write {commands}.", buttons)
