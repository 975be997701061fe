"""Applies the comparison's rules to two looks at a page or a control."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hub.proof.comparison.observations import Control, ControlPath, ControlTrial, PageLayout, PageView, PageVisit
from hub.proof.rules.broken_link import find_lost_anchors
from hub.proof.rules.control_error import find_control_error
from hub.proof.rules.covered import find_covered
from hub.proof.rules.dead_control import find_dead_control
from hub.proof.rules.displaced import find_displaced
from hub.proof.rules.empty_chart import find_empty_chart
from hub.proof.rules.finding import Finding
from hub.proof.rules.lost_on_phones import find_lost_on_phones
from hub.proof.rules.lost_values import find_links_made_alike, find_lost_in_what_opens, find_lost_values
from hub.proof.rules.overflow import find_overflow
from hub.proof.rules.raw_text import find_raw_text
from hub.proof.rules.unreadable import find_unreadable
from hub.proof.rules.unstyled import find_unstyled
from hub.proof.rules.vanished import find_vanished
from hub.proof.snapshot import Box

_PIECE_RULES = (find_covered, find_unreadable, find_displaced)
_LAYOUT_RULES = (*_PIECE_RULES, find_overflow, find_empty_chart)


@dataclass(frozen=True)
class Suspect:
    """A suspect is a finding of the comparison, with where it was seen and the two pictures."""

    finding: Finding
    route: str
    view: PageView = PageView.DESKTOP
    controls: tuple[Control, ...] = ()
    """The controls to use in order to see it."""
    before: bytes = b""
    after: bytes = b""
    linked_route: str | None = None
    """For a broken link, the route that it leads to."""


def suspects_on_page(before: PageVisit, after: PageVisit, is_listed: bool) -> list[Suspect]:
    """Returns how a page has got worse. A listed one was inspected already, by the rules for every route."""
    found = {PageView.DESKTOP: list(_content_findings(before, after, is_listed))}
    for view in PageView:
        if (old := _layout_in(before, view)) and (new := after.layouts.get(view)):
            seen_elsewhere = {finding.rule for findings in found.values() for finding in findings}
            findings = [finding for rule in _LAYOUT_RULES for finding in rule(old, new)]
            if view is PageView.PHONE:
                findings += find_lost_on_phones(before, after)
            found.setdefault(view, []).extend(
                each for each in findings if view is PageView.DESKTOP or each.rule not in seen_elsewhere
            )
    return [
        Suspect(finding, after.route, view, before=_picture_in(before, view), after=_picture_in(after, view))
        for view, findings in found.items()
        for finding in findings
    ]


def suspects_of_control(
    path: ControlPath, old: Control | None, before: ControlTrial | None, after: ControlTrial
) -> list[Suspect]:
    """Returns how a control has got worse. `old` and `before` are None if the base has no such control."""
    control = path.controls[-1]
    findings = list(find_control_error(control, before, after))
    if old and before and not findings:
        findings += find_dead_control(old, control, before, after)
        layouts = (PageLayout(before.changed), PageLayout(after.changed))
        looks = [finding for rule in _PIECE_RULES for finding in rule(*layouts)]
        findings = looks or findings or list(find_lost_in_what_opens(before, after))
    return [
        Suspect(
            _in_window(each, before, after),
            path.route,
            path.view,
            path.controls,
            before.picture if before else b"",
            after.picture,
        )
        for each in findings
    ]


def _content_findings(before: PageVisit, after: PageVisit, is_listed: bool) -> Iterator[Finding]:
    assert before.snapshot
    assert after.snapshot
    yield from find_unstyled(before.styling, after.styling)
    yield from find_lost_values(before.snapshot, after.snapshot)
    yield from find_links_made_alike(before.links, after.links)
    yield from find_raw_text(before.snapshot, after.snapshot)
    yield from find_lost_anchors(before.links, after.links)
    if not is_listed:
        known = {(finding.rule, finding.subject) for finding in before.findings}
        yield from (finding for finding in after.findings if (finding.rule, finding.subject) not in known)
        yield from find_vanished(before.snapshot, after.snapshot, (), after.within_reach)


def _layout_in(visit: PageVisit, view: PageView) -> PageLayout | None:
    # A page with no dark scheme looks the same in the dark.
    return visit.layouts.get(view) or (visit.layouts[PageView.DESKTOP] if view is PageView.DARK else None)


def _picture_in(visit: PageVisit, view: PageView) -> bytes:
    return visit.pictures.get(view) or visit.pictures.get(PageView.DESKTOP, b"")


def _in_window(finding: Finding, before: ControlTrial | None, after: ControlTrial) -> Finding:
    """Moves the finding's boxes from the page to the window, which is all that a trial's picture shows."""

    def moved(boxes: Sequence[Box], trial: ControlTrial) -> tuple[Box, ...]:
        boxes = boxes or ([trial.spot] if trial.spot else [])
        return tuple(box._replace(x=box.x - trial.scroll[0], y=box.y - trial.scroll[1]) for box in boxes)

    base_boxes = moved(finding.base_boxes, before) if before else ()
    return replace(finding, boxes=moved(finding.boxes, after), base_boxes=base_boxes)
