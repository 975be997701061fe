"""A pull request's description."""

import re

from hub.core.markup import beginning, code_block, code_span, literal, shorten
from hub.features.pull_requests.story import Story
from hub.features.verdicts.api import Judgement, report_of
from hub.proof.report import Verdict

_LONGEST_QUOTE = 4_000
_MOST_ROWS = 200


def verdict_of(story: Story, judgement: Judgement | None) -> Verdict:
    """What a person signed off is not proven."""
    if not judgement or (story.unproven and judgement.verdict is Verdict.PASSED):
        return Verdict.UNKNOWN
    return judgement.verdict


def why_draft(story: Story, judgement: Judgement | None) -> str:
    """Empty where the work is proven."""
    signed_off = f"a person signed off what the hub could not prove ({', '.join(story.unproven)})"
    return {
        Verdict.PASSED: "",
        Verdict.FAILED: "the hub's checks found a fault",
        Verdict.BLOCKED: "the hub's checks could not run",
        Verdict.UNKNOWN: signed_off if story.unproven else "the hub has no checks to judge it by",
    }[verdict_of(story, judgement)]


def describe(story: Story, judgement: Judgement | None, commit: str, report: str | None) -> str:
    """People's and agents' words are fenced, so that they mention nobody, close no issue and pass for no verdict."""
    lines = [f"> **This is a draft, because {_text(why)}.**", ""] if (why := why_draft(story, judgement)) else []
    lines += ["## Request", f"Asked by {_text(story.who)} in {story.thread}.", _fenced(story.request)]
    lines += ["## The agent's summary", _fenced(story.summary)] if story.summary.strip() else []
    if judgement:
        lines += [f"## Proof: {verdict_of(story, judgement)}"]
        if judgement.tree:
            lines += [f"Nightdesk judged the tree `{judgement.tree}` of {commit}. This says nothing of later commits."]
        lines += [f"\n[The report, with its pictures]({report})"] if report else []
        lines += ["", *_findings(judgement)]
    return "\n".join(lines)


def _findings(judgement: Judgement) -> list[str]:
    seen = report_of(judgement)
    lines = ["| Check | Route | Result |", "|---|---|---|"]
    faults_first = sorted(seen.checks, key=lambda result: result.verdict is Verdict.PASSED and not result.accepted)
    for result in faults_first[:_MOST_ROWS]:
        outcome = "accepted as intended" if result.accepted else result.verdict
        detail = "" if outcome is Verdict.PASSED else f": {_text(shorten(result.detail, 200))}"
        lines.append(f"| {_text(shorten(result.name, 150))} | {_text(result.route or '')} | {outcome}{detail} |")
    if (more := len(seen.checks) - _MOST_ROWS) > 0:
        lines.append(f"| And {more} more, which the report lists | | |")
    routes = f"Routes seen: {', '.join(map(code_span, seen.routes))}." if seen.routes else "No page was opened."
    remarks = (remark.replace("@", "@\u200b") for remark in judgement.remarks)
    return [*lines, *(f"\n{paragraph}" for paragraph in (routes, *remarks, *map(_text, seen.notes)))]


def _text(text: str) -> str:
    return re.sub("[@#]", "\\g<0>\u200b", literal(text))


def _fenced(text: str) -> str:
    return code_block(beginning(text.strip(), _LONGEST_QUOTE) + "…" * (len(text.strip()) > _LONGEST_QUOTE), "text")
