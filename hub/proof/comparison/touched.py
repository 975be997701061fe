"""Guesses which pages and controls a change touches, so that those are looked at first.

It goes by names and words alone, and decides only where to look. So a wrong guess can cost time, but no false alarm.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hub.proof.comparison.observations import Control, PageView, PageVisit, Piece
from hub.proof.rules.sign_in import normalized_path

_MAX_FILES = 100
_MAX_FILE_BYTES = 300_000
_NEARBY_LINES = 8
_MIN_PHRASE = 4
_GENERIC_NAMES = frozenset(("index", "page", "view", "main", "app", "src", "route", "template", "component", "html"))


@dataclass(frozen=True)
class ChangeHints:
    """The hints are the names and the words of the files that a change touches."""

    files: tuple[str, ...] = ()
    file_words: frozenset[str] = frozenset()
    """The words in the names of those files, and of the folders that hold them."""
    text: str = ""
    """All their text, in lower case."""
    nearby_text: str = ""
    """The changed lines, with a few on each side."""
    nearby_words: frozenset[str] = frozenset()
    added_lines: tuple[str, ...] = ()
    removed_lines: tuple[str, ...] = ()

    @classmethod
    def read(cls, work: Path, base: Path, changed: Sequence[str]) -> "ChangeHints":
        """Reads the changed files in both trees. It blocks."""
        files = tuple(changed[:_MAX_FILES])
        whole = []
        nearby = []
        added: list[str] = []
        removed: list[str] = []
        for name in files:
            new = _lines_of(work / name)
            old = _lines_of(base / name)
            whole += new or old
            added += Counter(new) - Counter(old)
            removed += Counter(old) - Counter(new)
            nearby += [*_lines_near_changes(new, old), *_lines_near_changes(old, new)]
        names = " ".join(part for name in files for part in PurePosixPath(name).with_suffix("").parts[-3:])
        nearby_text = " ".join(nearby)
        text = " ".join(whole).casefold()
        return cls(
            files, _words(names), text, nearby_text.casefold(), _words(nearby_text), tuple(added), tuple(removed)
        )

    def spells_out(self, text: str) -> bool:
        """Returns whether a new line has the text. A lone word must be in a string, between tags or in a CSV field."""
        words = re.escape(text)
        pattern = words if " " in text else rf"\b{words}(?:\s*[<{{]|[\"'`])|(?:^|[>,]){words}(?:,\S|$)"
        return any(re.search(pattern, line) for line in self.added_lines)

    def is_new(self, name: str) -> bool:
        return any(name in line for line in self.added_lines) and not any(name in line for line in self.removed_lines)

    def adds(self, route: str) -> bool:
        """Returns whether a new line names the page, as a new link to it does."""
        name = normalized_path(route).rpartition("/")[2]
        return bool(name) and any(re.search(rf"[\"'`/:]{re.escape(name)}\b", line) for line in self.added_lines)

    def of_route(self, route: str) -> float:
        """Returns how likely it is that the change touches a page which has not been opened yet. 0 means no sign."""
        parts = [words for part in normalized_path(route).split("/") if (words := _words(part))]
        if not parts:
            return 0
        is_below_it = any(words & self.file_words for words in parts)
        return (parts[-1] <= self.file_words) + 0.4 * is_below_it + 0.4 * (parts[-1] <= self.nearby_words)

    def of_pages(self, visits: Sequence[PageVisit]) -> dict[str, float]:
        """Returns the same for pages that were opened, from 0 to 1. A sign that many pages share counts for less."""
        signs = {visit.route: self._signs_in(visit) for visit in visits}
        spread = Counter(sign for found in signs.values() for sign in found)
        scores = {
            route: self.of_route(route) + sum(weight / spread[sign] ** 2 for sign, weight in found.items())
            for route, found in signs.items()
        }
        highest = max([1, *scores.values()])
        return {route: score / highest for route, score in scores.items()}

    def of_control(self, control: Control) -> float:
        """Returns the same for a control, from 0 to 1."""
        phrases = [each.casefold() for each in (control.name, control.id) if len(each) >= _MIN_PHRASE - 1]
        words = _words(f"{control.name} {control.id}")
        share = len(words & (self.nearby_words | self.file_words)) / max(1, len(words))
        is_nearby = any(phrase in self.nearby_text for phrase in phrases)
        is_in_file = any(phrase in self.text for phrase in phrases)
        return 0.3 * is_nearby + 0.3 * is_in_file + 0.4 * share

    def may_touch(self, pieces: Iterable[Piece]) -> bool:
        """Returns whether one of these texts stands in a changed file."""
        return any(len(piece.label) >= 2 * _MIN_PHRASE and piece.label.casefold() in self.text for piece in pieces)

    def _signs_in(self, visit: PageVisit) -> dict[str, float]:
        labels = {piece.label.casefold() for piece in visit.layouts[PageView.DESKTOP].pieces}
        signs = {label: 0.3 for label in labels if len(label) >= 2 * _MIN_PHRASE and label in self.text}
        for name in self.files:
            ending = "/".join(PurePosixPath(name).parts[-2:])
            if any(path.partition("?")[0].endswith(f"/{ending}") for path in visit.files):
                signs[name] = 3
        return signs


def _lines_of(file: Path) -> list[str]:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
        return []
    return [line.strip() for line in file.read_text("utf-8", errors="replace").splitlines()]


def _lines_near_changes(lines: Sequence[str], others: Iterable[str]) -> list[str]:
    extra = Counter(lines) - Counter(others)
    changed = (number for number, line in enumerate(lines) if line and line in extra)
    numbers = {near for number in changed for near in range(number - _NEARBY_LINES, number + _NEARBY_LINES + 1)}
    return [line for number, line in enumerate(lines) if number in numbers]


def _words(text: str) -> frozenset[str]:
    words = re.findall(r"[A-Z]?[a-z]{2,}", text)
    return frozenset(word.lower().removesuffix("s") for word in words if len(word) > 2) - _GENERIC_NAMES
