"""Finds content that the base commit showed, and that is gone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub.proof.checks import Rule
from hub.proof.comparison.observations import Piece
from hub.proof.rules.declared import contains_text
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import (
    HEADINGS,
    Box,
    ItemKind,
    Node,
    PageSnapshot,
    VisibleItem,
    holds,
    quoted,
    text_of,
    words_of,
)

_SECTIONS = frozenset(("section", "aside", "nav", "form", "table", "figure", "main", "region", "complementary"))
_CONTROLS = frozenset(("a", "button", "link"))
_PAGER = re.compile(
    r"\W*(?:(?:go to )?next(?: page)?|older(?: \w+)?|(?:load|show|see|view) (?:more|all).{0,20}|more|2)\W*|[›»→>]+",
    re.IGNORECASE,
)
_MIN_PAGE_SIZE = 3
_LARGE_AREA = 15_000
"""A graphic of at least this many square pixels counts as content."""


@dataclass(frozen=True)
class _Section:
    items: tuple[VisibleItem, ...]
    title: tuple[VisibleItem, ...] = ()

    @property
    def body(self) -> list[VisibleItem]:
        return [item for item in self.items if item not in self.title]


def find_vanished(
    before: PageSnapshot, after: PageSnapshot, declared_absent: Sequence[str], within_reach: Sequence[Piece] = ()
) -> Iterator[Finding]:
    """Yields a finding for each list or section that is gone. What is `within_reach` was only folded away or moved."""
    comparison = _Comparison(before, after)
    losses = (*comparison.lost_entries(), *comparison.lost_sections())
    reported = set(comparison.on_other_pages)
    for finding, items in losses:
        is_meant = any(contains_text(items, text) for text in declared_absent) or _are_among(items, within_reach)
        if reported.isdisjoint(items) and not is_meant:
            yield finding
        reported.update(items)


def _are_among(items: Sequence[VisibleItem], pieces: Sequence[Piece]) -> bool:
    """Returns whether most of the items are. Texts go by their first words, and fields and pictures by their number."""
    present = [piece for piece in pieces if piece.is_present]
    texts = {_start_of(piece.label) for piece in present if piece.kind == ItemKind.TEXT}
    lost_texts = [_start_of(item.text) for item in items if item.kind is ItemKind.TEXT and item.has_meaning]
    lost_others = Counter[str](item.kind for item in items if item.kind in (ItemKind.FIELD, ItemKind.PICTURE))
    found = sum(text in texts for text in lost_texts) + (lost_others & Counter(piece.kind for piece in present)).total()
    return found > (len(lost_texts) + lost_others.total()) / 2


def _start_of(text: str) -> tuple[str, ...]:
    return tuple(words_of(text)[:5])


class _Comparison:
    def __init__(self, before: PageSnapshot, after: PageSnapshot) -> None:
        self._before = before
        self._after = after
        self._old_text = _phrase(before.seen)
        self._new_text = _phrase(after.seen)
        self._old_words = Counter(self._old_text.split())
        self._new_words = Counter(self._new_text.split())
        self._old_series = _find_series(before)
        self._new_series = _find_series(after)
        self.on_other_pages: list[VisibleItem] = []
        """The items that `lost_entries` found to be behind a pager."""

    def lost_entries(self) -> Iterator[tuple[Finding, list[VisibleItem]]]:
        for entries in self._old_series:
            contents = [self._before.seen_inside(entry.key) for entry in entries]
            shared = Counter(phrase for items in contents for phrase in {_phrase([item]) for item in items})
            lost = [items for items in contents if not self._survives(items, shared)]
            if not lost or self._is_unchanged(entries):
                continue
            if self._has_shorter_pages(entries, contents, lost):
                self.on_other_pages += (item for items in lost for item in items)
                continue
            kept = max(len(entries) - len(lost), self._count_replacements(entries))
            if kept < len(entries) / 2 and len(entries) - kept >= 3:
                example = text_of(lost[0])
                detail = (
                    f"The base showed {len(entries)} items, and {kept} of them {'is' if kept == 1 else 'are'} left."
                )
                detail += f" One that is gone reads {quoted(example, 80)}." if example else ""
                boxes = tuple(Box.enclosing(item.box for item in items) for items in lost)
                subject = f"items {entries[0].tag} {entries[0].classes} {len(entries)} {kept}"
                yield (
                    Finding(Rule.VANISHED, detail, subject, base_boxes=boxes),
                    [item for items in lost for item in items],
                )

    def lost_sections(self) -> Iterator[tuple[Finding, list[VisibleItem]]]:
        lost_graphics = _count_graphics(self._before.seen) - _count_graphics(self._after.seen)
        lost_fields = _count_fields(self._before.seen) - _count_fields(self._after.seen)
        for section in self._sections():
            words = Counter(_phrase(section.body).split())
            graphics = _count_graphics(section.body)
            fields = _count_fields(section.body)
            if words.total() < 4 and not graphics and fields < (1 if section.title else 2):
                continue
            if lost_graphics < graphics or lost_fields < fields or not self._is_gone(section, words):
                continue
            title = text_of(section.title or section.items)
            detail = f"The section {quoted(title, 80)} was on the base's page, and its content is gone."
            boxes = (Box.enclosing(item.box for item in section.items),)
            yield Finding(Rule.VANISHED, detail, f"section {title[:80]}", base_boxes=boxes), list(section.items)

    def _is_unchanged(self, entries: list[Node]) -> bool:
        """Returns whether the page has a list that reads the same. Icons have no text to be recognised by."""
        texts = [_phrase(self._before.seen_inside(entry.key)) for entry in entries]

        def count_like(snapshot: PageSnapshot, all_series: list[list[Node]]) -> int:
            alike = (series for series in all_series if len(series) == len(entries) and series[0].tag == entries[0].tag)
            return sum([_phrase(snapshot.seen_inside(entry.key)) for entry in series] == texts for series in alike)

        return count_like(self._after, self._new_series) >= count_like(self._before, self._old_series)

    def _has_shorter_pages(
        self, entries: list[Node], contents: list[list[VisibleItem]], lost: list[list[VisibleItem]]
    ) -> bool:
        """Returns whether the list keeps its first entries, and a pager that can be used leads to the rest.

        On a later page, shorter pages show other entries altogether.
        """
        kept = len(entries) - len(lost)
        keeps_the_first = kept >= _MIN_PAGE_SIZE and lost[0] is contents[kept]
        if not (keeps_the_first or (not kept and self._count_replacements(entries) >= _MIN_PAGE_SIZE)):
            return False
        after = self._after
        return any(
            _PAGER.fullmatch(item.text.strip()) and any(node.is_a(_CONTROLS) for node in after.ancestors(item.key))
            for item in after.seen
        )

    def _survives(self, items: list[VisibleItem], shared: Counter[str]) -> bool:
        """Returns whether the text that only this entry had is still on the page."""
        phrases = [_phrase([item]) for item in items]
        own = [phrase for phrase in phrases if phrase.strip() and shared[phrase] == 1]
        if not own:
            return False
        if self._new_text.count(own[0]) >= self._old_text.count(own[0]):
            return True
        return sum(phrase in self._new_text for phrase in own) > len(own) / 2

    def _count_replacements(self, entries: list[Node]) -> int:
        """Counts the entries that replaced these with other words, as after a translation or with new data."""
        old = Counter(_tag_and_class(entry) for series in self._old_series for entry in series if series is not entries)
        texts = {
            _phrase(self._before.seen_inside(entry.key))
            for series in self._old_series
            if series is not entries
            for entry in series
        }
        only_pictures = all(not text_of(self._before.seen_inside(entry.key)) for entry in entries)
        found: Counter[str] = Counter()
        for entry in (entry for series in self._new_series for entry in series):
            text = _phrase(self._after.seen_inside(entry.key))
            if bool(text.strip()) != only_pictures and (only_pictures or text not in texts):
                found[_tag_and_class(entry)] += 1
        # One or two pictures are too few for a series, and have no text to recognise them by.
        siblings = self._after.children(entries[0].key.rpartition(".")[0]) if only_pictures else []
        in_place = sum(
            _tag_and_class(node) == _tag_and_class(entries[0]) and self._after.shows(node.key) for node in siblings
        )
        if only_pictures:
            found -= old
        return max([in_place, *found.values()])

    def _is_gone(self, section: _Section, words: Counter[str]) -> bool:
        """Returns whether the section's words are gone and were not just rewritten.

        A word that also appears elsewhere on the page counts as kept only if the page has not lost one.
        """
        kept = sum(
            min(count, max(0, self._new_words[word] - self._old_words[word] + count)) for word, count in words.items()
        )
        if kept > 0.35 * words.total():
            return False
        gained = (self._new_words - self._old_words).total()
        title_stays = bool(section.title) and _phrase(section.title) in self._new_text
        lost_lines = len(self._before.lines) - len(self._after.lines)
        keeps_its_lines = lost_lines < len({item.block for item in section.body}) / 2
        has_other_words = gained >= 3 and (keeps_its_lines or gained >= 0.5 * (words.total() - kept))
        is_rewritten = has_other_words and not _count_graphics(section.body)
        return not (is_rewritten and (title_stays or _count_headings(self._after) >= _count_headings(self._before)))

    def _sections(self) -> Iterator[_Section]:
        """Yields the landmarks, and the content under each heading. A card among many is an entry, not a section."""
        snapshot = self._before
        cards = {
            entry.key for series in self._old_series for entry in series if not _is_a_panel(entry, series, snapshot)
        }
        for node in snapshot.nodes.values():
            items = snapshot.seen_inside(node.key)
            if not items or any(
                outer.key in cards for outer in snapshot.ancestors(items[0].key) if not outer.is_a(HEADINGS)
            ):
                continue
            if node.is_a(HEADINGS):
                if not _heads_an_entry(node, snapshot):
                    yield _Section((*items, *_items_under(node, snapshot)), tuple(items))
            elif node.is_a(_SECTIONS) or (node.tag == "div" and _is_substantial(node, items)):
                yield _Section(
                    tuple(items), tuple(m for m in items if any(n.is_a(HEADINGS) for n in snapshot.ancestors(m.key)))
                )
        for item in snapshot.seen:
            if (
                _count_graphics([item])
                and item.box.area > 4 * _LARGE_AREA
                and snapshot.ancestors(item.key)[0].tag in ("canvas", "svg")
            ):
                yield _Section((item,))


def _find_series(snapshot: PageSnapshot) -> list[list[Node]]:
    """Returns groups of three or more like siblings. Paragraphs, headings and words in a line do not count."""
    groups = defaultdict(list)
    for node in snapshot.nodes.values():
        items = snapshot.seen_inside(node.key)
        if not items or node.is_a(HEADINGS | {"td", "th"}) or not snapshot.shows(node.key):
            continue
        is_prose = node.tag == "p" and not node.classes and len(text_of(items).split()) > 12
        is_inline = items[0].text and node.tag != "a" and not holds(node.key, items[0].block + ".")
        if not (is_prose or is_inline):
            groups[node.key.rpartition(".")[0], _tag_and_class(node)].append(node)
    return sorted((group for group in groups.values() if len(group) >= 3), key=len, reverse=True)


def _tag_and_class(node: Node) -> str:
    return f"{node.tag}.{node.classes.partition(' ')[0]}"


def _is_a_panel(entry: Node, series: list[Node], snapshot: PageSnapshot) -> bool:
    tags = {
        node.tag
        for item in snapshot.seen_inside(entry.key)
        for node in snapshot.ancestors(item.key)
        if holds(entry.key, node.key)
    }
    is_big = entry.box.area > 100_000 and entry.tag not in ("article", "li", "tr", "a")
    return len(series) <= 8 and (entry.is_a(_SECTIONS) or is_big or (entry.tag == "div" and "h2" in tags))


def _heads_an_entry(heading: Node, snapshot: PageSnapshot) -> bool:
    """Returns whether the heading is one of many minor ones in a row, which make a list, such as of questions."""
    siblings = snapshot.children(heading.key.rpartition(".")[0])
    return heading.tag not in ("h1", "h2") and sum(other.tag == heading.tag for other in siblings) >= 5


def _is_substantial(node: Node, items: list[VisibleItem]) -> bool:
    return (
        node.box.area > 3 * _LARGE_AREA
        and len({item.block for item in items}) >= 3
        and len(text_of(items).split()) >= 15
    )


def _items_under(heading: Node, snapshot: PageSnapshot) -> Iterator[VisibleItem]:
    """Yields what follows the heading in its container, up to the next heading of its rank."""
    own = snapshot.seen_inside(heading.key)
    last = snapshot.nodes.get("0", heading)
    container = next(
        (node for node in snapshot.ancestors(heading.key) if snapshot.seen_inside(node.key)[-1] != own[-1]), last
    )
    items = snapshot.seen_inside(container.key)
    for item in items[items.index(own[-1]) + 1 :]:
        if any(node.is_a(HEADINGS) and node.tag <= heading.tag for node in snapshot.ancestors(item.key)):
            return
        yield item


def _phrase(items: Sequence[VisibleItem]) -> str:
    return f" {' '.join(word for item in items for word in words_of(item.text))} "


def _count_graphics(items: Sequence[VisibleItem]) -> int:
    return sum(item.kind is ItemKind.PICTURE and item.box.area >= _LARGE_AREA for item in items)


def _count_fields(items: Sequence[VisibleItem]) -> int:
    return sum(item.kind is ItemKind.FIELD for item in items)


def _count_headings(snapshot: PageSnapshot) -> int:
    return sum(line.is_heading for line in snapshot.lines)
