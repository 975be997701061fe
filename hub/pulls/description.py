"""A pull request's description."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hub.core.markup import code_block, code_span, literal, shorten
from hub.proof.report import Verdict
from hub.store.models import Judgement
from hub.verification.wording import report_of

_LONGEST_QUOTE = 4_000
_MOST_ROWS = 200


@dataclass(frozen=True)
class Story:
    title: str
    request: str
    who: str
    summary: str
    unproven: Sequence[str] = ()
    """Phases that a person signed off."""


def why_draft(story: Story, judgement: Judgement | None) -> str:
    """Empty where the work is proven."""
    if not judgement:
        return "the workspace has no checks, so the hub has not verified it"
    if story.unproven:
        return f"a person signed off what the hub could not prove ({', '.join(story.unproven)})"
    return {
        Verdict.PASSED: "",
        Verdict.FAILED: "the hub's checks found a fault",
        Verdict.BLOCKED: "the hub's checks could not run",
        Verdict.UNKNOWN: "the hub had nothing to judge it by",
    }[judgement.verdict]


def describe(story: Story, judgement: Judgement | None, thread: str, report: str | None) -> str:
    """People's and agents' words are fenced, so that they mention nobody, close no issue and pass for no verdict."""
    lines = [f"> **This is a draft, because {_text(why)}.**", ""] if (why := why_draft(story, judgement)) else []
    lines += ["## Request", f"Asked by {_text(story.who)} in {thread}.", _fenced(story.request)]
    lines += ["## The agent's summary", _fenced(story.summary)] if story.summary.strip() else []
    if judgement:
        seen = report_of(judgement)
        lines += [f"## Proof: {judgement.verdict}", f"Nightdesk judged the tree `{judgement.tree}` itself.", ""]
        lines += ["| Check | Route | Result |", "|---|---|---|"]
        for result in seen.checks[:_MOST_ROWS]:
            outcome = "accepted as intended" if result.accepted else result.verdict
            detail = "" if result.verdict is Verdict.PASSED else f": {_text(shorten(result.detail, 200))}"
            lines.append(f"| {_text(result.name)} | {_text(result.route or '')} | {outcome}{detail} |")
        lines += ["", f"Routes seen: {', '.join(map(code_span, seen.routes)) or 'none'}."]
        lines += [f"\n{remark}" for remark in judgement.remarks]
        lines += [f"\n[The report, with its pictures]({report})"] if report else []
    return "\n".join(lines)


def _text(text: str) -> str:
    return re.sub("[@#]", "\\g<0>\u200b", literal(text))


def _fenced(text: str) -> str:
    return code_block(text.strip()[:_LONGEST_QUOTE], "text")
