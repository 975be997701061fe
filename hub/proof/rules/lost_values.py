"""Finds values that are gone while their place is still there: empty, `None`, or all the same."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub.core.markup import counted
from hub.proof.checks import Rule
from hub.proof.comparison.observations import ControlTrial, PageLink, Piece
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import HEADINGS, ItemKind, Node, PageSnapshot, holds, is_code, quoted, text_of, words_of

_NO_VALUE = re.compile(r"\b(?:None|nil)\b")
_ONLY_NO_VALUE = re.compile(r"(?:[^.]{1,30}: ?)?None")
_DANGLING = re.compile(
    r"(?:[:$€£#@]|[,:] ?[!.,]|\( ?\)|[\"“] ?[\"”]| [-–—|·/]| (?:by|at|of|from))$|^(?:[,:%]|[-–—|·/] )"
)
_CHOICES = frozenset(("label", "select", "option", "button", "radio", "menuitem"))
_ACTIONS = frozenset(("a", "button"))
_CELLS = frozenset(("td", "th"))
_NEED_TEXT = HEADINGS | _ACTIONS | {"td", "dd"}
_MAX_VALUES = 40
_MIN_ALIKE = 3
_MAX_VALUE_WORDS = 5
_MAX_SIBLINGS = 40


@dataclass(frozen=True)
class _Change:
    """This is one element of both pages, with the value that it holds itself in each."""

    old: Node
    new: Node
    was: str
    now: str


def find_lost_values(before: PageSnapshot, after: PageSnapshot) -> Iterator[Finding]:
    comparison = _Comparison(before, after)
    findings = list(filter(None, map(comparison.judge, comparison.columns())))
    yield from findings or comparison.new_nones()


def find_links_made_alike(before: Sequence[PageLink], after: Sequence[PageLink]) -> Iterator[Finding]:
    """Yields a finding if the entries of a list led to different pages, and now all lead to one."""
    for shape in dict.fromkeys(link.shape for link in after):
        old, new = ([link for link in links if link.shape == shape and link.name] for links in (before, after))
        were_different = len({link.route for link in old}) >= max(_MIN_ALIKE, len(old) / 2)
        if were_different and len(new) == len(old) and len({link.route for link in new}) == 1:
            detail = f"{len(new)} links that led to different pages now all lead to {new[0].route[:200]}."
            yield Finding(Rule.LOST_VALUES, detail, new[0].name, tuple(link.box for link in new))


def says_none(piece: Piece) -> bool:
    return piece.kind == "text" and bool(_NO_VALUE.search(piece.label))


def find_lost_in_what_opens(before: ControlTrial, after: ControlTrial) -> Iterator[Finding]:
    """Yields a finding if what a control shows has `None` where the base's had another text."""
    if any(map(says_none, before.changed)) or len(after.revealed) != len(before.revealed):
        # A menu may have got “None” as a choice.
        return
    places = {piece.key for piece in before.changed}
    choices = [control.key for control in after.revealed]
    nones = [
        piece
        for piece in after.changed
        if says_none(piece) and piece.key in places and not any(holds(key, piece.key) for key in choices)
    ]
    if nones and len(nones[0].label.split()) <= _MAX_VALUE_WORDS:
        detail = f"The page now shows {quoted(nones[0].label)}, with None in place of a value."
        yield Finding(Rule.LOST_VALUES, detail, nones[0].label, tuple(piece.box for piece in nones))


class _Comparison:
    def __init__(self, before: PageSnapshot, after: PageSnapshot) -> None:
        self._before = before
        self._after = after
        self._old_values = _own_values(before)
        self._new_values = _own_values(after)
        self._old_text = "\n".join(self._old_values.values())
        self._new_text = "\n".join(self._new_values.values())

    def columns(self) -> Iterator[list[_Change]]:
        """Yields the elements that have the same place in each entry of a list. Any other is a column by itself."""
        columns = defaultdict(list)
        waiting = (
            [(self._before.nodes["0"], self._after.nodes["0"], "")] if self._before.nodes and self._after.nodes else []
        )
        while waiting:
            old, new, path = waiting.pop()
            was = self._old_values.get(old.key, "")
            now = self._new_values.get(new.key, "")
            if not self._after.inside(new.key):
                # The elements that held its text may be gone too.
                was = text_of(self._before.seen_inside(old.key)) if not self._after.children(new.key) else was
            if was or now:
                columns[path].append(_Change(old, new, was, now))
            waiting += reversed(list(self._paired_children(old, new, path)))
        return (changes for changes in columns.values() if any(each.was != each.now for each in changes))

    def judge(self, column: list[_Change]) -> Finding | None:
        changed = [each for each in column if each.was != each.now][:_MAX_VALUES]
        if is_code(self._after.ancestors(changed[0].new.key + ".")):
            return None
        if nones := [each for each in changed if self._says_none(each)]:
            line = self._line_of(nones[0])
            return self._finding(f"The page now shows {quoted(line)}, with None in place of a value.", nones)
        lost = [each for each in changed if each.was and self._is_gone(each.was) and not self._has_grown(each)]
        if not lost or len(lost) < len(changed) / 2:
            return None
        place = self._heading_of(lost[0])
        if self._is_emptied(column, lost):
            amount = "is" if len(lost) == 1 else f"and {counted(len(lost) - 1, 'other value')}{place} are"
            line = self._line_of(lost[0])
            rest = f"What is left reads {quoted(line, 60)}." if line else "The place is empty."
            return self._finding(f"{quoted(lost[0].was, 60)} {amount} gone. {rest}", lost)
        if self._is_made_alike(column):
            detail = f"{len(column)} entries{place} that were different now all show {quoted(column[0].now, 60)}."
            return self._finding(detail, lost)
        return None

    def new_nones(self) -> Iterator[Finding]:
        """Yields a finding if `None` stands as a value where the base showed nothing, as when an `if` was dropped."""
        if _NO_VALUE.search(self._old_text):
            return
        nones = [
            self._after.nodes[key]
            for key, value in self._new_values.items()
            if _ONLY_NO_VALUE.fullmatch(value) and key in self._after.nodes and self._is_plain_text(key)
        ]
        if nones:
            text = self._new_values[nones[0].key]
            shown = "None" if text == "None" else f"{quoted(text)}, with None"
            detail = f"The page now shows {shown} in place of a value."
            yield Finding(Rule.LOST_VALUES, detail, "", tuple(node.box for node in nones), meant_if_written="None")

    def _is_plain_text(self, key: str) -> bool:
        ancestors = self._after.ancestors(key + ".")
        return not (is_code(ancestors) or any(node.is_a(_CHOICES | {"input"}) for node in ancestors))

    def _paired_children(self, old: Node, new: Node, path: str) -> Iterator[tuple[Node, Node, str]]:
        """Pairs children by their tag and order. Where their number differs, they go by their headings or words."""
        old_children = _by_tag(self._before.children(old.key))
        for tag, new_nodes in _by_tag(self._after.children(new.key)).items():
            old_nodes = old_children[tag]
            pairs = list(zip(old_nodes, new_nodes, strict=False))
            if len(old_nodes) != len(new_nodes) and tag in _CELLS:
                pairs = self._paired_by_heading(old_nodes, new_nodes)
            elif len(old_nodes) != len(new_nodes) and tag not in ("tr", "li", "article"):
                pairs = self._paired_by_words(old_nodes, new_nodes)
            kinds = Counter(node.classes for node in old_nodes)
            for index, (one, other) in enumerate(pairs):
                # In an entry of a list, each cell or line is a field of its own.
                is_field = tag in _CELLS or ("*" in path and not self._before.children(one.key) and tag != "li")
                is_entry = not is_field and (kinds[one.classes] > 1 or tag in ("tr", "li"))
                yield one, other, f"{path}/{tag}{'*' if is_entry else index}"

    def _paired_by_heading(self, old_cells: list[Node], new_cells: list[Node]) -> list[tuple[Node, Node]]:
        old = {_heading_above(self._before, cell): cell for cell in old_cells}
        new = {_heading_above(self._after, cell): cell for cell in new_cells}
        return [(old[heading], cell) for heading, cell in new.items() if heading and heading in old]

    def _paired_by_words(self, old_nodes: list[Node], new_nodes: list[Node]) -> list[tuple[Node, Node]]:
        """Pairs the elements of the same classes that are each other's best match, and have many words in common."""
        if max(len(old_nodes), len(new_nodes)) > _MAX_SIBLINGS:
            return []
        old_words = [set(words_of(text_of(self._before.seen_inside(node.key)))) for node in old_nodes]
        new_words = [set(words_of(text_of(self._after.seen_inside(node.key)))) for node in new_nodes]
        likeness = {
            (one, other): len(old & new) / len(old | new)
            for one, old in zip(old_nodes, old_words, strict=True)
            for other, new in zip(new_nodes, new_words, strict=True)
            if old & new and (one.classes, one.id) == (other.classes, other.id)
        }
        pairs: dict[Node, Node] = {}
        for one, other in sorted(likeness, key=likeness.__getitem__, reverse=True):
            if likeness[one, other] >= 0.5 and one not in pairs and other not in pairs.values():
                pairs[one] = other
        return [(node, pairs[node]) for node in old_nodes if node in pairs]

    def _is_gone(self, value: str) -> bool:
        return self._new_text.count(value) < self._old_text.count(value)

    def _has_grown(self, change: _Change) -> bool:
        """Returns whether the element has more parts than it had, as when its value was put in bold."""
        return len(self._after.seen_inside(change.new.key)) > len(self._before.seen_inside(change.old.key))

    def _says_none(self, change: _Change) -> bool:
        if not _NO_VALUE.search(change.now) or _NO_VALUE.search(change.was):
            return False
        if any(node.is_a(_CHOICES) for node in self._after.ancestors(change.new.key + ".")):
            return False
        start, *_, end = _NO_VALUE.split(change.now)
        is_new = len(_NO_VALUE.findall(self._new_text)) > len(_NO_VALUE.findall(self._old_text))
        return is_new and change.was.startswith(start.strip()) and change.was.endswith(end.strip())

    def _is_emptied(self, column: list[_Change], lost: list[_Change]) -> bool:
        emptied = [each for each in lost if self._is_empty(each)]
        filled = [each for each in column if each.was]
        if len(emptied) >= 2 and len(emptied) >= 0.75 * min(len(filled), _MAX_VALUES):
            return len({each.was for each in emptied}) > 1 or emptied[0].new.is_a(_NEED_TEXT)
        return any(self._lacks_its_value(each) for each in emptied)

    def _is_empty(self, change: _Change) -> bool:
        if change.now:
            is_a_part = change.was.startswith(change.now.rstrip('!.,)"” ')) or change.was.endswith(change.now)
            return len(change.now) < len(change.was) and is_a_part and bool(_DANGLING.search(change.now))
        # An icon or another element may have taken the text's place.
        return len(self._after.inside(change.new.key)) < len(self._before.inside(change.old.key)) or (
            not self._after.children(change.new.key)
            and not any(item.text for item in self._after.inside(change.new.key))
            and all(item.kind is not ItemKind.GENERATED for item in self._after.inside(change.new.key))
        )

    def _lacks_its_value(self, change: _Change) -> bool:
        is_field = change.new.tag in ("input", "textarea")
        is_hollow = change.new.is_a(_NEED_TEXT) and not self._after.inside(change.new.key)
        return not is_field and (is_hollow or bool(_DANGLING.search(self._line_of(change))))

    def _is_made_alike(self, column: list[_Change]) -> bool:
        old_values = {each.was for each in column if each.was}
        now = column[0].now
        if len(old_values) < 2 or len(column) < _MIN_ALIKE or not now or any(each.now != now for each in column):
            return False
        if sum(bool(each.was) for each in column) < _MIN_ALIKE:
            return False
        # Each entry's link may have been reworded to the same "Read more".
        is_action = any(node.is_a(_ACTIONS) for node in self._after.ancestors(column[0].new.key + "."))
        return now in old_values or not (is_action and column[0].new.tag != "img")

    def _line_of(self, change: _Change) -> str:
        """Returns the element's text or, if it is only a word in a line, that of the line."""
        own = text_of(self._after.seen_inside(change.new.key))
        parent = change.new.key.rpartition(".")[0]
        items = self._after.seen_inside(parent)
        return text_of(items) if items and all(item.block == parent for item in items) else own

    def _heading_of(self, change: _Change) -> str:
        """Returns words that name the table's column, or nothing."""
        ancestors = self._after.ancestors(change.new.key + ".")
        cell = next((node for node in ancestors if node.is_a(_CELLS)), None)
        heading = cell and _heading_above(self._after, cell)
        return f" under {quoted(heading, 40)}" if heading else ""

    @staticmethod
    def _finding(detail: str, changes: list[_Change]) -> Finding:
        subject = re.sub(r"\d", "", changes[0].was[:80])
        boxes = tuple(each.new.box for each in changes)
        return Finding(Rule.LOST_VALUES, detail, subject, boxes, tuple(each.old.box for each in changes))


def _heading_above(snapshot: PageSnapshot, cell: Node) -> str:
    """Returns the first text in the cell's column of its table."""
    table = next((node for node in snapshot.ancestors(cell.key) if node.tag == "table"), None)
    for item in itertools.islice(snapshot.inside(table.key) if table else (), _MAX_SIBLINGS):
        is_above = item.box.y < cell.box.y and cell.box.x <= item.box.x < cell.box.x + cell.box.width
        if is_above and item.seen and item.text.strip():
            return item.text.strip()
    return ""


def _own_values(snapshot: PageSnapshot) -> dict[str, str]:
    """Returns the text that each element holds itself, and each picture's file name."""
    values = defaultdict(list)
    for item in snapshot.seen:
        value = item.source.rpartition("/")[2][:80] if item.kind is ItemKind.PICTURE else item.text
        values[item.key.rpartition(".")[0]].append(value)
    return {key: " ".join(" ".join(parts).split()) for key, parts in values.items()}


def _by_tag(nodes: list[Node]) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for node in nodes:
        found[node.tag].append(node)
    return found
