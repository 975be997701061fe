"""Puts a report into words, for the thread and for the agent that must fix the work."""

import re
from collections.abc import Sequence
from functools import cache

from pydantic import TypeAdapter

from hub.core.markup import code_block, code_span, counted, literal, shorten
from hub.core.messages import Button, Reply
from hub.features.verdicts.acceptance import MOST_SHOWN, acceptable
from hub.features.verdicts.attachments import pictures_for_thread
from hub.features.verdicts.models import Judgement
from hub.proof.excerpts import excerpt
from hub.proof.report import PictureRole, Report, Result, Verdict

ACCEPT = "accept"
"""The prefix of the token of the "Accept as intended" button."""
_MOST_LISTED = 12
_LEGEND = "The pictures show the work as it is now, and then the base commit and the difference."
_ICONS = {Verdict.PASSED: "✅", Verdict.FAILED: "❌", Verdict.BLOCKED: "🚧", Verdict.UNKNOWN: "❔"}
_VERDICT_WORD = re.compile("|".join((*Verdict, "proven", "not tested")), re.IGNORECASE)
_QUOTED_CHARACTERS = 700
_QUOTED_LINES = 8


@cache
def _report_adapter() -> TypeAdapter[Report]:
    """Is built once, because a page of the dashboard reads up to 200 reports."""
    return TypeAdapter(Report)


def report_json(report: Report) -> dict[str, object]:
    return dict(_report_adapter().dump_python(report, mode="json"))


def report_of(judgement: Judgement) -> Report:
    return _report_adapter().validate_python(judgement.report)


def awaits_acceptance(judgement: Judgement) -> bool:
    """Whether the verdict has a finding or a changed proof.toml that a person can still accept."""
    is_open = not (judgement.accepted_by or judgement.void)
    return is_open and bool(acceptable(report_of(judgement)) or judgement.proposed_proof)


def report_link(public_url: str, judgement: Judgement) -> str:
    return f"{public_url.rstrip('/')}/#/verdicts/{judgement.id}"


def verdict_reply(judgement: Judgement, public_url: str | None = None, footer: str = "") -> Reply:
    """The verdict's chat message, with its pictures and its button."""
    report = report_of(judgement)
    verdict = judgement.verdict
    files, left_out = pictures_for_thread(report)
    title = f"⌛ **Out of date: proof {verdict}**" if judgement.void else f"{_ICONS[verdict]} **Proof {verdict}**"
    scope = f"Routes seen: {listing(report.routes)}." if report.routes else "No page was opened."
    if judgement.tree:
        scope += f" Tree `{judgement.tree[:12]}`."
    shows_base = any(picture.faulty and picture.role is PictureRole.BEFORE for picture in report.pictures)
    paragraphs = [
        _with_heading(title, judgement.heading),
        *_result_paragraphs(report),
        scope,
        *judgement.remarks,
        *map(literal, report.notes),
        _LEGEND if shows_base else "",
        f"`!verify report` sends the whole report, with {counted(left_out, 'more picture')}." if left_out else "",
    ]
    footer_lines = [
        footer,
        f"Accepted as intended by {literal(judgement.accepted_by)}." if judgement.accepted_by else "",
        "This verdict is out of date: the work has changed since." if judgement.void else "",
    ]
    link = f"\n\n[Open the full report](<{report_link(public_url, judgement)}>)" if public_url else ""
    return Reply(
        "\n\n".join(filter(None, paragraphs)) + link,
        "\n\n".join(filter(None, footer_lines)),
        (Button("Accept as intended", f"{ACCEPT}:{judgement.id}"),) if awaits_acceptance(judgement) else (),
        files,
    )


def findings(report: Report) -> str:
    """The report as plain text for the agent."""
    lines = [f"Verdict: {report.verdict}. Routes seen: {', '.join(report.routes) or 'none'}."]
    for result in report.problems[:30]:
        place = f" on {result.route}" if result.route else ""
        lines.append(f"- {result.name}{place}: {result.detail[-4000:]}")
    if report.console and report.problems:
        lines += ["The browser's console:", *(shorten(line, 400) for line in report.console[:20])]
    return "\n".join([*lines, *report.notes])


def listing(names: Sequence[str]) -> str:
    """The first few paths or routes as code spans, and how many more there are."""
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(code_span(shorten(name, 200)) for name in names[:_MOST_LISTED]) + more


def _with_heading(title: str, heading: str) -> str:
    """The first line must name only one verdict, so a heading such as `Show failed orders` goes below it."""
    if not heading:
        return title
    separator = "\n\n" if _VERDICT_WORD.search(heading) else " · "
    return title + separator + literal(heading)


def _result_paragraphs(report: Report) -> list[str]:
    problems = [line for result in report.problems[:MOST_SHOWN] for line in _problem_lines(result)]
    if len(report.problems) > MOST_SHOWN:
        problems.append(f"- And {len(report.problems) - MOST_SHOWN} more, which `!verify report` lists.")
    fine = [result.name for result in report.checks if result.verdict is Verdict.PASSED and not result.accepted]
    accepted = [result.name for result in report.checks if result.accepted]
    return [
        "\n".join(problems),
        f"Checked and fine: {_check_names(fine)}." if fine else "",
        f"Accepted as intended: {_check_names(accepted)}." if accepted else "",
    ]


def _problem_lines(result: Result) -> list[str]:
    place = f" ({code_span(result.route)})" if result.route and result.route not in result.name else ""
    lead = f"- **{literal(shorten(result.name, 150))}**{place}"
    first, _, output = result.detail.strip().partition("\n")
    lines = [f"{lead}: {_escape_keeping_code(shorten(first, 400))}"]
    quoted_output = excerpt(output, _QUOTED_CHARACTERS, _QUOTED_LINES)
    if quoted_output.strip():
        lines.append(code_block(quoted_output))
    return lines


def _escape_keeping_code(line: str) -> str:
    """The gate puts commands and selectors in backticks. All else stays text."""
    pieces = re.split(r"(?<!\S)`([^`]+)`(?!\S)", line)
    # Splitting on a group puts what stood in backticks at the odd positions.
    escaped = [code_span(piece) if index % 2 else literal(piece) for index, piece in enumerate(pieces)]
    return " ".join(filter(None, escaped))


def _check_names(names: Sequence[str]) -> str:
    shown = "; ".join(literal(shorten(name, 80)) for name in names[:_MOST_LISTED])
    return shown + (f"; and {counted(len(names) - _MOST_LISTED, 'other')}" if len(names) > _MOST_LISTED else "")
