"""Finds things that are out of their place. A move alone is no fault, since a change may well rearrange a page."""

from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.comparison.observations import PageLayout, Piece, PieceState
from hub.proof.rules.finding import Finding
from hub.proof.rules.pieces import Pair, report, worsened
from hub.proof.snapshot import Box

_FIRST_SCREEN = 720
_MIN_DROP = 400
_MAX_ICON_WIDTH = 120


def find_displaced(before: PageLayout, after: PageLayout) -> Iterator[Finding]:
    yield from report(Rule.DISPLACED, _cut_off(before, after), "is now cut off, and no scrolling brings it into view")
    for is_worse, predicate in (
        (_spills, "now sticks out of its box"),
        (_is_squeezed, "is now squeezed into a narrow strip"),
        (_is_stretched, "is now stretched out of shape"),
        (_is_blown_up, "was a small picture, and now fills much of the page"),
    ):
        yield from report(Rule.DISPLACED, worsened(before.pieces, after.pieces, is_worse), predicate)
    yield from report(Rule.DISPLACED, _dropped(before, after), "has dropped far down the page, and its place is empty")


def _cut_off(before: PageLayout, after: PageLayout) -> list[Pair]:
    def is_cut(old: Piece, new: Piece) -> bool:
        return old.is_present and new.state is PieceState.CUT

    pairs = worsened(before.pieces, after.pieces, is_cut)
    is_another_slide = len(worsened(after.pieces, before.pieces, is_cut)) >= len(pairs) / 2
    # A new button may open what is now folded away, as with a drawer or "Show more".
    old_names, new_names = ({each.name for each in one.controls if each.use == "click"} for one in (before, after))
    cut_labels = {new.label for _, new in pairs}
    has_new_button = len(new_names - old_names) > len(old_names - new_names - cut_labels)
    return [] if is_another_slide or has_new_button else pairs


def _spills(old: Piece, new: Piece) -> bool:
    return old.is_present and new.spills and not old.spills


def _is_squeezed(old: Piece, new: Piece) -> bool:
    is_narrow = new.box.width < min(6 * new.size, old.box.width / 2)
    return old.is_present and new.is_present and is_narrow and new.lines >= max(4, 3 * old.lines)


def _is_stretched(old: Piece, new: Piece) -> bool:
    return old.is_present and new.is_present and old.stretch < 1.1 and new.stretch > 1.4


def _is_blown_up(old: Piece, new: Piece) -> bool:
    was_small = old.kind == "picture" and old.is_present and old.box.width <= _MAX_ICON_WIDTH
    return was_small and new.is_present and min(new.box.width, new.box.height) >= max(280, 5 * old.box.width)


def _dropped(before: PageLayout, after: PageLayout) -> list[Pair]:
    """Returns what left the first screen with nothing in its place, as when content falls below its sidebar."""

    def has_dropped(old: Piece, new: Piece) -> bool:
        return old.is_present and new.is_present and old.box.y < _FIRST_SCREEN and new.box.y - old.box.y > _MIN_DROP

    pairs = worsened(before.pieces, after.pieces, has_dropped)
    if len(pairs) < 3:
        return []
    place = Box.enclosing(old.box for old, _ in pairs)
    place = place._replace(height=min(place.height, _MIN_DROP))
    filled_before, filled_now = (
        sum(piece.box.shared_area(place) for piece in layout.pieces if piece.is_present) for layout in (before, after)
    )
    is_large = place.height > _MIN_DROP / 2 and place.width > before.width / 2
    return pairs if is_large and filled_now < 0.05 * filled_before else []
