"""A report in words: for the thread, and for the agent that must mend the work."""

import re
from collections.abc import Sequence

from pydantic import TypeAdapter

from hub.core.markup import code_block, code_span, counted, literal, shorten
from hub.core.messages import Button, File, Reply
from hub.proof.report import Picture, Report, Result, Role, Verdict, finding_id
from hub.runners import turns
from hub.store.models import Judgement

ACCEPT = "accept"
MOST_PICTURES = 10
_LISTED = 12
_ICONS = {Verdict.PASSED: "✅", Verdict.FAILED: "❌", Verdict.BLOCKED: "🚧", Verdict.UNKNOWN: "❔"}
_STAND_INS = {Verdict.PASSED: "ok", Verdict.FAILED: "failing", Verdict.BLOCKED: "held", Verdict.UNKNOWN: "unrecognised"}


def report_json(report: Report) -> dict[str, object]:
    return dict(TypeAdapter(Report).dump_python(report, mode="json"))


def report_of(judgement: Judgement) -> Report:
    return TypeAdapter(Report).validate_python(judgement.report)


def acceptable(report: Report) -> list[str]:
    """The ids of the findings that could be meant. An app that does not start is not one of them."""
    failures = [result for result in report.problems if result.verdict is Verdict.FAILED]
    return [result.id for result in failures if result.id != finding_id("gate", result.name)]


def verdict_reply(judgement: Judgement) -> Reply:
    report, verdict = report_of(judgement), judgement.verdict
    lines = [
        f"{_ICONS[verdict]} **Proof {verdict}**" + (f" · {literal(judgement.heading)}" if judgement.heading else "")
    ]
    for result in report.problems[:_LISTED]:
        lines += _problem(result)
    if len(report.problems) > _LISTED:
        lines.append(f"- And {len(report.problems) - _LISTED} more.")
    if fine := [result.name for result in report.checks if result.verdict is Verdict.PASSED and not result.accepted]:
        lines += ["", f"In order: {_some(fine)}."]
    if meant := [result.name for result in report.checks if result.accepted]:
        lines += ["", f"Accepted as intended: {_some(meant)}."]
    seen = f"Routes seen: {listing(report.routes)}." if report.routes else "No page was opened."
    lines += ["", seen + (f" Tree `{judgement.tree[:12]}`." if judgement.tree else "")]
    lines += [*judgement.remarks, *map(literal, report.notes)]

    buttons: tuple[Button, ...] = ()
    if judgement.accepted_by:
        footer = f"Accepted as intended by {literal(judgement.accepted_by)}."
    elif judgement.void:
        footer = "This verdict is void: the work has changed since."
    else:
        footer = ""
        if acceptable(report) or judgement.proposed_proof:
            buttons = (Button("Accept as intended", f"{ACCEPT}:{judgement.id}"),)
    return Reply(_one_verdict_word("\n".join(lines), verdict), footer, buttons, _files(report))


def findings(report: Report) -> str:
    """For the agent."""
    lines = [f"Verdict: {report.verdict}. Routes seen: {', '.join(report.routes) or 'none'}."]
    for result in report.problems[:30]:
        place = f" on {result.route}" if result.route else ""
        lines.append(f"- {result.name}{place}: {result.detail[-4000:]}")
    if report.console and report.problems:
        lines += ["The browser's console:", *(shorten(line, 400) for line in report.console[:20])]
    return "\n".join([*lines, *report.notes])


def pictures_for_agent(report: Report) -> tuple[turns.Picture, ...]:
    chosen = [picture for picture in report.pictures if picture.faulty] or report.pictures
    shown = [picture for picture in chosen if picture.role in (Role.PAGE, Role.AFTER)]
    return tuple(turns.Picture(blob) for picture in shown[:3] for blob in _slices(picture)[:2])


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(code_span(shorten(name, 200)) for name in names[:_LISTED]) + more


def _problem(result: Result) -> list[str]:
    place = f" ({code_span(result.route)})" if result.route and result.route not in result.name else ""
    lead = f"- **{literal(shorten(result.name, 150))}**{place}"
    first, _, output = result.detail.strip().partition("\n")
    ending = "\n".join(output.splitlines()[-8:])[-500:]
    return [f"{lead}: {literal(shorten(first, 400))}", *([code_block(ending)] if ending.strip() else [])]


def _some(names: Sequence[str]) -> str:
    shown = "; ".join(literal(shorten(name, 80)) for name in names[:_LISTED])
    return shown + (f"; and {counted(len(names) - _LISTED, 'other')}" if len(names) > _LISTED else "")


def _one_verdict_word(text: str, verdict: Verdict) -> str:
    """Quoted output such as `1 failed, 3 passed` must not make the message read as another verdict."""
    others = "|".join(word for word in Verdict if word is not verdict)
    return re.sub(rf"\b({others})\b", lambda word: _STAND_INS[Verdict(word[0].lower())], text, flags=re.IGNORECASE)


def _slices(picture: Picture) -> tuple[str, ...]:
    return picture.slices or (picture.file,)


def _files(report: Report) -> tuple[File, ...]:
    """Faults first, and the top of every page before more of any. The base is shown only beside a fault."""
    faulty = {picture.route for picture in report.pictures if picture.faulty}
    wanted = [each for each in report.pictures if each.role in (Role.PAGE, Role.AFTER) or each.route in faulty]
    parts = {
        blob: (picture.route not in faulty, index, order, picture)
        for order, picture in reversed(list(enumerate(wanted)))
        for index, blob in enumerate(_slices(picture))
    }
    chosen = sorted(parts.items(), key=lambda item: item[1][:3])[:MOST_PICTURES]
    files = []
    for number, (blob, (_, index, _, picture)) in enumerate(
        sorted(chosen, key=lambda i: (i[1][0], i[1][2], i[1][1])), 1
    ):
        name = re.sub(r"[^A-Za-z0-9]+", "-", picture.route).strip("-")[:40] or "home"
        role = "" if picture.role is Role.PAGE else f"-{picture.role}"
        part = f"-part{index + 1}" if len(_slices(picture)) > 1 else ""
        files.append(File(f"{number}-{name}{role}{part}.png", blob, "image/png"))
    return tuple(files)
