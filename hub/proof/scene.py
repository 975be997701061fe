"""What a person can see on a page, as plain values for the rules to judge."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from hub.core.markup import beginning

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "legend", "caption", "summary"))
_CODE = frozenset(("code", "pre", "kbd", "samp", "var", "tt", "textarea"))
_FURNITURE = frozenset(("header", "nav", "footer", "banner", "navigation", "contentinfo"))
_LISTS = frozenset(("li", "tr", "dl", "listitem", "row", "log"))


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*((x, y, x + w, y + h) for x, y, w, h in boxes), strict=True)
        return cls(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


class Kind(StrEnum):
    TEXT = "text"
    FIELD = "field"
    GENERATED = "generated"
    """Content from a style sheet."""
    PICTURE = "picture"
    SHAPE = "shape"
    MOTION = "motion"
    """A wordless element that moves, or is named, as a sign of loading might."""


@dataclass(frozen=True)
class Node:
    key: str
    """Its place in the tree, such as `0.2.5`. A descendant's key starts with it."""
    tag: str
    box: Box
    classes: str
    id: str
    role: str
    verbatim: bool
    """Whether it is an editor, or is styled as code."""
    floating: bool

    def is_a(self, names: frozenset[str]) -> bool:
        return self.tag in names or self.role in names


@dataclass(frozen=True)
class VisibleItem:
    """One piece of text or one graphic."""

    key: str
    kind: Kind
    block: str
    box: Box
    seen: bool
    text: str = ""
    gap: bool = True
    """Whether white space parts it from the text before."""
    size: float = 0
    cased: bool = False
    """Whether a style changes its letters' case."""
    state: str = ""
    source: str = ""
    estimated: bool = False
    """Whether it counts as seen by its style alone, as the page was too long to ask the pixels about all."""

    @property
    def has_meaning(self) -> bool:
        """Letters, digits or emoji, as against a template's punctuation or an icon font's glyph."""
        return any(sign.isalnum() or (sign >= "\u2600" and unicodedata.category(sign) == "So") for sign in self.text)


@dataclass(frozen=True)
class TextLine:
    """The visible text that runs together in one block."""

    marks: tuple[VisibleItem, ...]
    around: tuple[Node, ...]
    """The elements that hold all of it, innermost first."""

    @cached_property
    def text(self) -> str:
        return text_of(self.marks)

    @property
    def words(self) -> int:
        return len(self.text.split())

    @property
    def box(self) -> Box:
        return Box.around(mark.box for mark in self.marks)

    def within(self, names: frozenset[str]) -> bool:
        return any(node.is_a(names) for node in self.around)

    @property
    def is_heading(self) -> bool:
        return self.within(HEADINGS | {"heading"})

    @property
    def is_code(self) -> bool:
        return is_code(self.around)

    @property
    def is_listed(self) -> bool:
        return self.within(_LISTS)

    @property
    def is_furniture(self) -> bool:
        return is_furniture(self.around)


@dataclass(frozen=True)
class Scene:
    nodes: dict[str, Node]
    marks: tuple[VisibleItem, ...]
    icons: frozenset[str]
    """Addresses that the page links to and can do without."""
    width: int
    height: int
    parsing: bool

    @classmethod
    def read(cls, data: dict[str, Any]) -> "Scene":
        nodes = {node["key"]: Node(**node | {"box": Box(*node["box"])}) for node in data["nodes"]}
        marks = tuple(
            VisibleItem(
                **mark | {"box": Box(*mark["box"]), "kind": Kind(mark["kind"]), "text": _sound(mark.get("text", ""))}
            )
            for mark in data["marks"]
        )
        return cls(nodes, marks, frozenset(data["icons"]), data["width"], data["height"], data["parsing"])

    @cached_property
    def estimated(self) -> tuple[VisibleItem, ...]:
        return tuple(mark for mark in self.marks if mark.estimated)

    @cached_property
    def measured(self) -> "Scene":
        """The same page, if none of the estimated marks could in fact be seen."""
        marks = (replace(mark, seen=False, estimated=False) if mark.estimated else mark for mark in self.marks)
        return replace(self, marks=tuple(marks))

    @cached_property
    def seen(self) -> tuple[VisibleItem, ...]:
        return tuple(mark for mark in self.marks if mark.seen)

    @cached_property
    def lines(self) -> tuple[TextLine, ...]:
        worded = (mark for mark in self.seen if mark.text.strip())
        runs = (tuple(run) for _, run in itertools.groupby(worded, lambda mark: mark.block))
        return tuple(
            TextLine(run, tuple(n for n in self.around(run[0].key) if holds(n.key, run[-1].key))) for run in runs
        )

    def around(self, key: str) -> list[Node]:
        """Innermost first."""
        return [self.nodes[outer] for outer in _outer_keys(key) if outer in self.nodes]

    def inside(self, key: str) -> list[VisibleItem]:
        return self._marks_by_node.get(key, [])

    def seen_inside(self, key: str) -> list[VisibleItem]:
        return [mark for mark in self.inside(key) if mark.seen]

    def children(self, key: str) -> list[Node]:
        return self._children.get(key, [])

    def shows(self, key: str) -> bool:
        """Whether a person can make out the element's content. An ornament in an empty card is not content."""
        seen = self.seen_inside(key)
        if any(mark.has_meaning for mark in seen):
            return True
        graphics = [m for m in seen if m.state not in ("broken", "pending")]
        if not graphics:
            return False
        if (
            sum(mark.box.area for mark in graphics if mark.kind in (Kind.PICTURE, Kind.FIELD))
            >= 0.25 * self.nodes[key].box.area
        ):
            return True
        return not (any(mark.has_meaning for mark in self.inside(key)) or self._has_empty_paragraph(key))

    def is_in_a_series(self, mark: VisibleItem) -> bool:
        """Whether it is a detail of one of several like items that say other things, such as a lorry's status."""
        for node in self.around(mark.key)[:4]:
            alike = [other for other in self.children(node.key.rpartition(".")[0]) if other.tag == node.tag]
            sizes = [sum(bool(each.text) for each in self.seen_inside(other.key)) for other in alike]
            own = sum(bool(each.text) for each in self.seen_inside(node.key))
            saying = sum(any(each.text == mark.text for each in self.seen_inside(other.key)) for other in alike)
            if own > 1 and sizes.count(own) >= 3 and (saying < len(alike) or not mark.text):
                return True
        return False

    def _has_empty_paragraph(self, key: str) -> bool:
        return any(
            (node.is_a(HEADINGS | {"p"}) and all(m.text and not m.has_meaning for m in self.inside(node.key)))
            or self._has_empty_paragraph(node.key)
            for node in self.children(key)
        )

    @cached_property
    def _marks_by_node(self) -> dict[str, list[VisibleItem]]:
        found = defaultdict(list)
        for mark in self.marks:
            for key in _outer_keys(mark.key):
                found[key].append(mark)
        return found

    @cached_property
    def _children(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes.values():
            found[node.key.rpartition(".")[0]].append(node)
        return found


def holds(outer: str, inner: str) -> bool:
    return inner.startswith(outer + ".")


def is_code(around: Iterable[Node]) -> bool:
    return any(node.tag in _CODE or node.verbatim for node in around)


def is_furniture(around: Iterable[Node]) -> bool:
    """Whether it belongs to the frame that every page of a site has. An article's own header does not."""
    outermost = [node for node in around if node.is_a(_FURNITURE | {"main", "article", "section"})][-1:]
    return any(node.is_a(_FURNITURE) for node in outermost)


def text_of(marks: Iterable[VisibleItem]) -> str:
    return " ".join("".join(" " * mark.gap + mark.text for mark in marks).split())


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def quoted(text: str, longest: int = 120) -> str:
    return f"“{text if len(text) <= longest else beginning(text, longest - 1) + '…'}”"


def _sound(text: str) -> str:
    """A page's text may hold half of a surrogate pair, which cannot be written anywhere."""
    return text.encode(errors="replace").decode()


def _outer_keys(key: str) -> Iterator[str]:
    while key := key.rpartition(".")[0]:
        yield key
