"""Finds styles that were lost, and tells that from a new design.

A new design gives things other styles. A loss leaves the browser's own, or a class that no style sheet knows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hub.core.markup import counted
from hub.proof.checks import Rule
from hub.proof.comparison.observations import StyledElement
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import quoted

_MIN_TRAITS = 6
_KEPT_SHARE = 0.25
_STRONG_TRAITS = frozenset(("fill", "layout", "position"))


def find_unstyled(before: Sequence[StyledElement], after: Sequence[StyledElement]) -> Iterator[Finding]:
    pairs = list(_pairs(before, after))
    had = sum(len(old.traits) for old, _ in pairs)
    if had >= _MIN_TRAITS and sum(len(each.traits) for each in after) <= _KEPT_SHARE * had:
        yield Finding(Rule.UNSTYLED, "The page has lost its styles, and shows the browser's bare defaults.")
        return
    # A style may have moved to another element, such as a new wrapper.
    old_counts = _count_traits(before)
    held = {each for each, count in _count_traits(after).items() if count >= old_counts[each]}
    lost = [(old, new) for old, new in pairs if _has_lost_its_look(old, new, held)]
    if lost:
        old, new = max(lost, key=lambda pair: pair[0].box.area)
        names = sorted(new.unknown_classes - old.unknown_classes)
        part = f"The part that reads {quoted(new.text)}" if new.text else "A part of the page"
        more = f", as have {counted(len(lost) - 1, 'other')}" if len(lost) > 1 else ""
        cause = f" No style sheet knows its class `{names[0][:60]}`." if names else ""
        boxes = tuple(new.box for _, new in lost)
        subject = names[0] if names else new.text
        yield Finding(Rule.UNSTYLED, f"{part} has lost its styles{more}.{cause}", subject, boxes, (old.box,))


def _has_lost_its_look(old: StyledElement, new: StyledElement, held: set[tuple[str, str]]) -> bool:
    lost = {trait for trait in old.traits - new.traits if not (new.text and (new.text, trait) in held)}
    weight = len(lost) + len(lost & _STRONG_TRAITS)
    if new.traits - old.traits:
        return False
    if new.unknown_classes - old.unknown_classes:
        return weight >= 2
    return old.has_class and not new.has_class and not new.traits and weight >= 4


def _count_traits(elements: Sequence[StyledElement]) -> Counter[tuple[str, str]]:
    return Counter((element.text, trait) for element in elements for trait in element.traits)


def _pairs(
    before: Sequence[StyledElement], after: Sequence[StyledElement]
) -> Iterator[tuple[StyledElement, StyledElement]]:
    old_elements = _by_content(before)
    for content, new in _by_content(after).items():
        if len(old_elements[content]) == len(new):
            yield from zip(old_elements[content], new, strict=True)


def _by_content(elements: Sequence[StyledElement]) -> dict[tuple[str, str], list[StyledElement]]:
    found = defaultdict(list)
    for element in elements:
        found[element.tag, element.text].append(element)
    return found
