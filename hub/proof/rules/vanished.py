"""Content that the base commit showed, and that is gone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub.proof.checks import Rule
from hub.proof.rules.declared import says
from hub.proof.rules.finding import Finding
from hub.proof.scene import HEADINGS, Box, Kind, Node, Scene, VisibleItem, holds, quoted, text_of, words_of

_SECTIONS = frozenset(("section", "aside", "nav", "form", "table", "figure", "main", "region", "complementary"))
_LARGE = 15_000
"""Square pixels from which a graphic is a piece of content."""


@dataclass(frozen=True)
class _Part:
    marks: tuple[VisibleItem, ...]
    title: tuple[VisibleItem, ...] = ()

    @property
    def body(self) -> list[VisibleItem]:
        return [mark for mark in self.marks if mark not in self.title]


def find_vanished(before: Scene, after: Scene, declared_absent: Sequence[str]) -> Iterator[Finding]:
    """The boxes are places in the page as it was before."""
    comparison = _Comparison(before, after)
    reported: set[VisibleItem] = set()
    for finding, marks in (*comparison.lost_items(), *comparison.lost_sections()):
        if reported.isdisjoint(marks) and not any(says(marks, text) for text in declared_absent):
            yield finding
        reported.update(marks)


class _Comparison:
    def __init__(self, before: Scene, after: Scene) -> None:
        self._before = before
        self._after = after
        self._old_text = _phrase(before.seen)
        self._new_text = _phrase(after.seen)
        self._old_words = Counter(self._old_text.split())
        self._new_words = Counter(self._new_text.split())
        self._old_series = _series(before)
        self._new_series = _series(after)

    def lost_items(self) -> Iterator[tuple[Finding, list[VisibleItem]]]:
        for items in self._old_series:
            contents = [self._before.seen_inside(item.key) for item in items]
            shared = Counter(phrase for marks in contents for phrase in {_phrase([mark]) for mark in marks})
            lost = [marks for marks in contents if not self._survives(marks, shared)]
            kept = max(len(items) - len(lost), self._successors(items) if lost else 0)
            if kept < len(items) / 2 and len(items) - kept >= 3:
                example = text_of(lost[0])
                detail = f"The base showed {len(items)} items, and {kept} of them {'is' if kept == 1 else 'are'} left."
                detail += f" One that is gone reads {quoted(example, 80)}." if example else ""
                boxes = tuple(Box.around(mark.box for mark in marks) for marks in lost)
                subject = f"items {items[0].tag} {items[0].classes} {len(items)} {kept}"
                yield Finding(Rule.VANISHED, detail, subject, boxes), [mark for marks in lost for mark in marks]

    def lost_sections(self) -> Iterator[tuple[Finding, list[VisibleItem]]]:
        lost_graphics = _graphics(self._before.seen) - _graphics(self._after.seen)
        lost_fields = _fields(self._before.seen) - _fields(self._after.seen)
        for part in self._sections():
            words = Counter(_phrase(part.body).split())
            graphics = _graphics(part.body)
            fields = _fields(part.body)
            if words.total() < 4 and not graphics and fields < (1 if part.title else 2):
                continue
            if lost_graphics < graphics or lost_fields < fields or not self._are_gone(part, words):
                continue
            title = text_of(part.title or part.marks)
            detail = f"The section {quoted(title, 80)} was on the base's page, and its content is gone."
            boxes = (Box.around(mark.box for mark in part.marks),)
            yield Finding(Rule.VANISHED, detail, f"section {title[:80]}", boxes), list(part.marks)

    def _survives(self, marks: list[VisibleItem], shared: Counter[str]) -> bool:
        own = [phrase for mark in marks if (phrase := _phrase([mark])).strip() and shared[phrase] == 1]
        return any(self._new_text.count(phrase) >= self._old_text.count(phrase) for phrase in own[:1]) or (
            bool(own) and sum(phrase in self._new_text for phrase in own) > len(own) / 2
        )

    def _successors(self, items: list[Node]) -> int:
        """How many items stand in their place with other words, as after a translation or with new data."""
        old = Counter(_look(item) for series in self._old_series for item in series if series is not items)
        texts = {
            _phrase(self._before.seen_inside(item.key))
            for series in self._old_series
            if series is not items
            for item in series
        }
        pictured = all(not text_of(self._before.seen_inside(item.key)) for item in items)
        found: Counter[str] = Counter()
        for item in (item for series in self._new_series for item in series):
            text = _phrase(self._after.seen_inside(item.key))
            if bool(text.strip()) != pictured and (pictured or text not in texts):
                found[_look(item)] += 1
        # One or two pictures are too few for a series, and have no words to be known by.
        siblings = self._after.children(items[0].key.rpartition(".")[0]) if pictured else []
        in_place = sum(_look(node) == _look(items[0]) and self._after.shows(node.key) for node in siblings)
        return max([in_place, *(count - old[look] * pictured for look, count in found.items())])

    def _are_gone(self, part: _Part, words: Counter[str]) -> bool:
        """A word that also stands elsewhere on the page is kept only if the page has not lost one."""
        kept = sum(
            min(count, max(0, self._new_words[word] - self._old_words[word] + count)) for word, count in words.items()
        )
        if kept > 0.35 * words.total():
            return False
        gained = (self._new_words - self._old_words).total()
        title_stays = bool(part.title) and _phrase(part.title) in self._new_text
        is_rewritten = gained >= max(3, 0.5 * (words.total() - kept)) and not _graphics(part.body)
        return not (is_rewritten and (title_stays or _titles(self._after) >= _titles(self._before)))

    def _sections(self) -> Iterator[_Part]:
        """Landmarks, and what stands under each heading. A card among many is an item, not a section."""
        scene = self._before
        cards = {item.key for series in self._old_series for item in series if not _is_a_panel(item, series, scene)}
        for node in scene.nodes.values():
            marks = scene.seen_inside(node.key)
            if not marks or any(outer.key in cards for outer in scene.around(marks[0].key) if not outer.is_a(HEADINGS)):
                continue
            if node.is_a(HEADINGS):
                if not _heads_an_entry(node, scene):
                    yield _Part((*marks, *_under(node, scene)), tuple(marks))
            elif node.is_a(_SECTIONS) or (node.tag == "div" and _is_substantial(node, marks)):
                yield _Part(tuple(marks), tuple(m for m in marks if any(n.is_a(HEADINGS) for n in scene.around(m.key))))
        for mark in scene.seen:
            if _graphics([mark]) and mark.box.area > 4 * _LARGE and scene.around(mark.key)[0].tag in ("canvas", "svg"):
                yield _Part((mark,))


def _series(scene: Scene) -> list[list[Node]]:
    """Groups of three or more visible siblings of one sort. Paragraphs, headings and words in a line are no items."""
    groups = defaultdict(list)
    for node in scene.nodes.values():
        marks = scene.seen_inside(node.key)
        if not marks or node.is_a(HEADINGS | {"td", "th"}) or not scene.shows(node.key):
            continue
        is_prose = node.tag == "p" and not node.classes and len(text_of(marks).split()) > 12
        is_inline = marks[0].text and node.tag != "a" and not holds(node.key, marks[0].block + ".")
        if not (is_prose or is_inline):
            groups[node.key.rpartition(".")[0], _look(node)].append(node)
    return sorted((group for group in groups.values() if len(group) >= 3), key=len, reverse=True)


def _look(node: Node) -> str:
    return f"{node.tag}.{node.classes.partition(' ')[0]}"


def _is_a_panel(item: Node, series: list[Node], scene: Scene) -> bool:
    tags = {
        node.tag for mark in scene.seen_inside(item.key) for node in scene.around(mark.key) if holds(item.key, node.key)
    }
    is_big = item.box.area > 100_000 and item.tag not in ("article", "li", "tr", "a")
    return len(series) <= 8 and (item.is_a(_SECTIONS) or is_big or (item.tag == "div" and "h2" in tags))


def _heads_an_entry(heading: Node, scene: Scene) -> bool:
    """Many minor headings in a row make a list, such as of questions."""
    siblings = scene.children(heading.key.rpartition(".")[0])
    return heading.tag not in ("h1", "h2") and sum(other.tag == heading.tag for other in siblings) >= 5


def _is_substantial(node: Node, marks: list[VisibleItem]) -> bool:
    return node.box.area > 3 * _LARGE and len({mark.block for mark in marks}) >= 3 and len(text_of(marks).split()) >= 15


def _under(heading: Node, scene: Scene) -> Iterator[VisibleItem]:
    """What follows it in its container, up to the next heading of its rank."""
    own = scene.seen_inside(heading.key)
    last = scene.nodes.get("0", heading)
    container = next((node for node in scene.around(heading.key) if scene.seen_inside(node.key)[-1] != own[-1]), last)
    marks = scene.seen_inside(container.key)
    for mark in marks[marks.index(own[-1]) + 1 :]:
        if any(node.is_a(HEADINGS) and node.tag <= heading.tag for node in scene.around(mark.key)):
            return
        yield mark


def _phrase(marks: Sequence[VisibleItem]) -> str:
    return f" {' '.join(word for mark in marks for word in words_of(mark.text))} "


def _graphics(marks: Sequence[VisibleItem]) -> int:
    return sum(mark.kind is Kind.PICTURE and mark.box.area >= _LARGE for mark in marks)


def _fields(marks: Sequence[VisibleItem]) -> int:
    return sum(mark.kind is Kind.FIELD for mark in marks)


def _titles(scene: Scene) -> int:
    return sum(line.is_heading for line in scene.lines)
