"""Finds content that a phone showed, and that now only a desktop does. It is a part of the rule `vanished`."""

from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.comparison.observations import Control, PageLayout, PageView, PageVisit
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import quoted

_MIN_LINKS = 3


def find_lost_on_phones(before: PageVisit, after: PageVisit) -> Iterator[Finding]:
    old = before.layouts[PageView.PHONE]
    new = after.layouts[PageView.PHONE]
    desktop = after.layouts[PageView.DESKTOP]
    if len(_phone_only_buttons(after)) > len(_phone_only_buttons(before)):
        # A new button may open what is now folded away.
        return
    lost = (_labels(old) & _labels(desktop)) - _labels(new)
    pieces = [piece for piece in old.pieces if piece.label in lost and piece.is_present]
    lost_links = (_link_names(old) & _link_names(desktop)) - _link_names(new)
    lost_most_links = len(lost_links) >= max(_MIN_LINKS, 0.75 * len(_link_names(old)))
    if pieces and (lost_most_links or len(lost) > max(3, len(_labels(old)) / 2)):
        detail = f"A phone no longer shows much of what a desktop does, such as {quoted(pieces[0].label, 60)}."
        yield Finding(Rule.VANISHED, detail, pieces[0].label, base_boxes=tuple(piece.box for piece in pieces))
        return
    openers = _phone_only_buttons(before)
    out_of_reach = _link_names(desktop) - _link_names(new)
    if openers and not _phone_only_buttons(after) and len(out_of_reach) >= _MIN_LINKS:
        detail = (
            f"The button that opened the menu on a phone is gone, and with it the way to {quoted(min(out_of_reach))}."
        )
        yield Finding(Rule.VANISHED, detail, openers[0].name, base_boxes=(openers[0].box,))


def _phone_only_buttons(visit: PageVisit) -> list[Control]:
    on_desktops = {control.key for control in visit.layouts[PageView.DESKTOP].controls}
    return [
        each for each in visit.layouts[PageView.PHONE].controls if each.use == "click" and each.key not in on_desktops
    ]


def _labels(layout: PageLayout) -> set[str]:
    return {piece.label for piece in layout.pieces if piece.is_present}


def _link_names(layout: PageLayout) -> set[str]:
    return {control.name for control in layout.controls if control.use == "link" and control.name}
