"""Turns a comparison into results, pictures and a note on what it covered. It blocks, because it draws."""

import io
from collections import defaultdict

from PIL import Image

from hub.core.markup import counted
from hub.proof.checks import Proof, Rule
from hub.proof.comparison.judging import Comparison
from hub.proof.comparison.observations import Control, PageView
from hub.proof.comparison.suspects import Suspect
from hub.proof.pictures import ScreenshotStore, outlined
from hub.proof.report import Coverage, PictureRole, Result, Verdict, finding_id
from hub.proof.results import ResultCollector
from hub.proof.rules.dead_control import control_name
from hub.proof.rules.finding import TITLES
from hub.proof.snapshot import Box

_WHERE = {PageView.DESKTOP: "", PageView.PHONE: " on a phone", PageView.DARK: " in the dark scheme"}
_HOW = {PageView.DESKTOP: "", PageView.PHONE: " in a window 390 px wide", PageView.DARK: " with the dark colour scheme"}
_VERBS = {"submit": "fill in and send", "type": "type into", "select": "choose another entry in"}
_MAX_PICTURED = 6
_MAX_NAMED = 3


def is_waived(suspect: Suspect, proof: Proof) -> bool:
    finding = suspect.finding
    routes = filter(None, (suspect.route, suspect.linked_route))
    return any(waiver.covers(route, finding.rule, finding.detail) for route in routes for waiver in proof.waivers)


def record_faults(
    comparison: Comparison, collector: ResultCollector, screenshots: ScreenshotStore, refused_hosts: tuple[str, ...]
) -> None:
    """Records each fault once, however many pages have it. `refused_hosts` are those that the servers lacked."""
    places = defaultdict(list)
    for suspect in comparison.faults:
        places[_result_id(suspect)].append(suspect)
    pictured = 0
    for result_id, (suspect, *others) in places.items():
        finding = suspect.finding
        label = suspect.route + _WHERE[suspect.view]
        detail = f"{finding.detail}{_also_on(suspect, others)} To see it: {_steps(suspect)}."
        name = f"{TITLES[finding.rule]} on {label}"
        result = Result(result_id, name, Verdict.FAILED, detail, suspect.route, rule=finding.rule)
        recorded = collector.add(result, refused_hosts if finding.is_server_error else ())
        if recorded.verdict is not Verdict.PASSED and pictured < _MAX_PICTURED:
            pictured += 1
            _add_picture(screenshots, suspect, PictureRole.BEFORE, suspect.before, finding.base_boxes, name)
            _add_picture(screenshots, suspect, PictureRole.AFTER, suspect.after, finding.boxes, name)


def record_coverage(comparison: Comparison, collector: ResultCollector, unfinished: int, why_unfinished: str) -> None:
    left_out = []
    if comparison.pages_left:
        left_out.append(f"{counted(comparison.pages_left, 'page')} out of reach, or past the limit or `compare_time`")
    if comparison.controls_left:
        left_out.append(
            f"{counted(comparison.controls_left, 'control')} out of reach, or past the limit or `compare_time`"
        )
    if unfinished:
        left_out.append(f"what follows the requests of {counted(unfinished, 'control')}, {why_unfinished}")
    if comparison.cut_off:
        left_out.append(f"{_named(comparison.cut_off)}, for want of another host")
    collector.coverage = Coverage(comparison.pages, comparison.controls, tuple(left_out))
    collector.notes.append(collector.coverage.note)
    if comparison.old_faults:
        collector.notes.append(f"Links that are broken in the base too: {_named(comparison.old_faults)}.")


def _result_id(suspect: Suspect) -> str:
    """Leaves the route out where the subject names the thing, so that a change to a shared part is accepted once."""
    finding = suspect.finding
    names_its_thing = finding.subject and finding.rule not in (Rule.EMPTY_CHART, Rule.LOADING)
    return finding_id(finding.rule, "" if names_its_thing else suspect.route, finding.subject)


def _also_on(suspect: Suspect, others: list[Suspect]) -> str:
    routes = list(dict.fromkeys(each.route for each in others if each.route != suspect.route))
    return f" It is so on {_named(routes)} too." if routes else ""


def _named(routes: list[str]) -> str:
    more = f" and {len(routes) - _MAX_NAMED} more" if len(routes) > _MAX_NAMED else ""
    return ", ".join(route[:100] for route in routes[:_MAX_NAMED]) + more


def _steps(suspect: Suspect) -> str:
    steps = [f"open {suspect.route}{_HOW[suspect.view]}", *map(_step, suspect.controls)]
    if suspect.linked_route:
        steps.append("follow that link")
    return ", then ".join(steps)


def _step(control: Control) -> str:
    return f"{_VERBS.get(control.use, 'click')} {control_name(control)}"


def _add_picture(
    screenshots: ScreenshotStore, suspect: Suspect, role: PictureRole, jpeg: bytes, boxes: tuple[Box, ...], name: str
) -> None:
    if jpeg:
        picture = outlined(Image.open(io.BytesIO(jpeg)), boxes)
        screenshots.add(picture, suspect.linked_route or suspect.route, role, f"{name}, {role}", faulty=True)
