"""Chooses the controls to try, and finds the base's counterpart of each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from hub.proof.comparison.links import is_an_action, signs_out
from hub.proof.comparison.observations import Control, PageView, PageVisit

_MAX_PER_SHAPE = 8


def distinct_controls(visits: Sequence[PageVisit]) -> Iterator[tuple[PageVisit, PageView, list[Control]]]:
    """Yields the controls of each page and view. One that many pages or rows repeat is yielded once."""
    shared: set[tuple[object, ...]] = set()
    for visit in visits:
        on_page: set[tuple[str, str]] = set()
        for view in (PageView.DESKTOP, PageView.PHONE):
            fresh = []
            for control in visit.layouts[view].controls if view in visit.layouts else ():
                place = (_identity(control), control.id, control.box.x, control.box.y)
                # A form of the same look may do another thing on each page.
                is_shared = place in shared and control.use != "submit"
                is_on_desktops = view is PageView.PHONE and _is_on_desktops(control, visit)
                if not (is_shared or is_on_desktops or _identity(control) in on_page):
                    fresh.append(control)
                on_page.add(_identity(control))
                shared.add(place)
            yield visit, view, fresh


def with_tiers(controls: Iterable[Control]) -> Iterator[tuple[int, Control]]:
    """Yields the controls that are worth trying, each with the number of like ones before it. Forms come first."""
    shapes: Counter[str] = Counter()
    for control in sorted(controls, key=lambda control: control.use in ("click", "link")):
        if _is_to_be_tried(control) and shapes[control.shape] < _MAX_PER_SHAPE:
            yield shapes[control.shape], control
            shapes[control.shape] += 1


def counterpart(control: Control, neighbours: Sequence[Control], others: Sequence[Control]) -> Control | None:
    """Returns the one of `others` that is the same control, although it may have been renamed or moved."""
    namesakes = [each for each in others if _is_namesake(each, control)]
    if namesakes:
        alike = [each for each in namesakes if each.shape == control.shape]
        own = [
            each for each in neighbours if _is_namesake(each, control) and (each.shape == control.shape or not alike)
        ]
        candidates = alike or namesakes
        if control.name or len(own) == len(candidates):
            position = own.index(control) if control in own else 0
            # One more control of that name is a new one, unless it is one more row of a list.
            if alike or len(own) <= len(candidates):
                return candidates[min(position, len(candidates) - 1)]
    gone = [each for each in others if not (each.name and any(_is_namesake(each, mine) for mine in neighbours))]
    same_id = (each for each in gone if each.id and each.id == control.id)
    same_place = (each for each in gone if each.key == control.key and each.shape == control.shape and each.name)
    return next(same_id, None) or next(same_place, None) or _only_one_renamed(control, neighbours, others, gone)


def find_again(control: Control, controls: Sequence[Control]) -> Control | None:
    """Returns the control on a page that was loaded anew, where generated ids and the order of rows may differ."""
    alike = [each for each in controls if each.shape == control.shape and each.use == control.use]
    named = [each for each in alike if _identity(each) == _identity(control)]
    in_place = (each for each in named or alike if each.key == control.key)
    return next(in_place, None) or (named[0] if named and control.name else None)


def _is_to_be_tried(control: Control) -> bool:
    """A link is followed, unless it acts. Then it is tried, so that its request can be held back."""
    is_only_followed = control.use == "link" and not (control.route and is_an_action(control.route, control.name))
    return not (is_only_followed or signs_out(control.name) or signs_out(control.route))


def _only_one_renamed(
    control: Control, neighbours: Sequence[Control], others: Sequence[Control], gone: Sequence[Control]
) -> Control | None:
    """Pairs a control that was both renamed and moved, if it is the only new one and only one is gone."""
    new = [
        each for each in neighbours if each.use == control.use and not any(_is_namesake(each, old) for old in others)
    ]
    old = [each for each in gone if each.use == control.use and each.name]
    return old[0] if new == [control] and len(old) == 1 else None


def _is_on_desktops(control: Control, visit: PageVisit) -> bool:
    return any(each.key == control.key for each in visit.layouts[PageView.DESKTOP].controls)


def _is_namesake(one: Control, other: Control) -> bool:
    are_fields = (one.use in ("type", "select"), other.use in ("type", "select"))
    return _plain(one.name) == _plain(other.name) and are_fields[0] == are_fields[1]


def _identity(control: Control) -> tuple[str, str]:
    # Icons have no name to tell them apart, except where each row of a list repeats them at the same distance.
    return control.shape, _plain(control.name) or str(control.box.x)


def _plain(name: str) -> str:
    return name if name.isdigit() else re.sub(r"\d+", "0", name).casefold()
