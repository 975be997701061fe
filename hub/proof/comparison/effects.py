"""Tells what kind of thing a control did, from the page's layout before and after."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from hub.proof.comparison.observations import Control, ControlEffect, ControlTrial, PageLayout, Piece, PieceState
from hub.proof.rules.lost_values import says_none
from hub.proof.snapshot import holds

PLAIN_EFFECTS = frozenset(
    (
        ControlEffect.NAVIGATES,
        ControlEffect.SHOWS,
        ControlEffect.HIDES,
        ControlEffect.REORDERS,
        ControlEffect.RECOLOURS,
        ControlEffect.OPENS,
        ControlEffect.REFUSES,
    )
)
"""A reader cannot miss these."""
SLIGHT_EFFECTS = frozenset((ControlEffect.COUNTS, ControlEffect.RESTYLES, ControlEffect.WRITES))

_MANY_NUMBERS = 4
"""Where the numbers in this many texts change, the page shows other entries."""
_MAX_CHANGED = 200
_MIN_MOVE = 12
_MANY_PIECES = 3


def plainly_works(trial: ControlTrial) -> bool:
    """Returns whether no rule could find fault with the trial, whatever the base's control does."""
    leads_on = trial.effects & {ControlEffect.NAVIGATES, ControlEffect.OPENS, ControlEffect.REORDERS}
    is_clean = not (trial.errors or trial.typed) and all(piece.looks_right for piece in trial.changed)
    return is_clean and not any(map(says_none, trial.changed)) and bool(leads_on or trial.shown >= _MANY_PIECES)


@dataclass(frozen=True)
class LayoutChange:
    """This is the difference that using a control made to a page."""

    before: PageLayout
    after: PageLayout
    control: Control
    restless: Collection[str] = ()

    @cached_property
    def shown(self) -> int:
        return self._count_new(self._old, self._new)

    def effects(self) -> Iterator[ControlEffect]:
        hidden = self._count_new(self._new, self._old)
        old_labels = [piece.label for piece in self._old]
        new_labels = [piece.label for piece in self._new]
        now = next((each for each in self.after.controls if each.key == self.control.key), None)
        is_toggled = now is None or now.state != self.control.state
        if self.before.scroll != self.after.scroll and self.shown + hidden <= 2 and not is_toggled:
            if self.shown + hidden:
                yield ControlEffect.UNCLEAR
            return
        if self.shown:
            yield ControlEffect.SHOWS
        if hidden:
            yield ControlEffect.HIDES
        if Counter(old_labels) != Counter(new_labels):
            yield ControlEffect.COUNTS
            yield from self._changes_to_the_rest()
        elif old_labels != new_labels:
            yield ControlEffect.REORDERS
        else:
            yield from self._restyling()
        if is_toggled or self.before.paint != self.after.paint:
            yield ControlEffect.TOGGLES

    def echoes(self, word: str) -> bool:
        return _count_holding(self._new, word) > _count_holding(self._old, word)

    def keeps(self, word: str) -> bool:
        labels = {piece.label for piece in self._old if word in piece.label}
        return any(piece.label in labels for piece in self._new)

    def changed_pieces(self) -> tuple[Piece, ...]:
        """Returns the pieces that appeared or changed colour. What opens may cover old ones, which is no fault."""
        looks = {(piece.label, piece.is_present): piece.look for piece in self.before.pieces if not _is_hidden(piece)}
        changed = []
        for piece in self.after.pieces:
            look = looks.get((piece.label, piece.is_present))
            is_new = look is None and (piece.is_present or (piece.label, True) not in looks)
            if is_new and not _is_hidden(piece):
                changed.append(piece)
            elif look != piece.look and piece.state is PieceState.CLEAR:
                changed.append(replace(piece, spills=False))
        return tuple(changed[:_MAX_CHANGED])

    def revealed(self) -> tuple[Control, ...]:
        known = {(each.shape, each.name) for each in self.before.controls}
        new = (each for each in self.after.controls if (each.shape, each.name) not in known)
        return tuple(each for each in new if each.key != self.control.key)

    @cached_property
    def _old(self) -> list[Piece]:
        return self._content(self.before)

    @cached_property
    def _new(self) -> list[Piece]:
        return self._content(self.after)

    def _content(self, layout: PageLayout) -> list[Piece]:
        present = (piece for piece in layout.pieces if piece.is_present and piece.key not in self.restless)
        return [piece for piece in present if not holds(self.control.key, piece.key)]

    def _changes_to_the_rest(self) -> Iterator[ControlEffect]:
        """Looks at the pieces that stay, since a menu's entry closes its menu whatever else it does."""
        old = _by_unique_label(self._old)
        new = _by_unique_label(self._new)
        staying = [label for label in old if label in new]
        if staying != [label for label in new if label in old]:
            yield ControlEffect.REORDERS
        if sum(old[label].look != new[label].look for label in staying) > max(2, len(staying) / 2):
            yield ControlEffect.RECOLOURS

    def _restyling(self) -> Iterator[ControlEffect]:
        pairs = list(zip(self._old, self._new, strict=True))
        recoloured = sum(old.look != new.look for old, new in pairs)
        has_moved = any(abs(old.box.x - new.box.x) + abs(old.box.y - new.box.y) > _MIN_MOVE for old, new in pairs)
        if recoloured > max(2, len(pairs) / 2):
            yield ControlEffect.RECOLOURS
        elif recoloured or has_moved or self.before.charts != self.after.charts:
            yield ControlEffect.RESTYLES

    @staticmethod
    def _count_new(old: list[Piece], new: list[Piece]) -> int:
        exact = (Counter(piece.label for piece in new) - Counter(piece.label for piece in old)).total()
        worded = (Counter(map(_wording, new)) - Counter(map(_wording, old))).total()
        return exact if exact >= _MANY_NUMBERS else worded


def _by_unique_label(pieces: list[Piece]) -> dict[str, Piece]:
    counts = Counter(piece.label for piece in pieces)
    return {piece.label: piece for piece in pieces if counts[piece.label] == 1}


def _wording(piece: Piece) -> str:
    """Returns the label without its numbers, and without the plural that goes with them."""
    return re.sub(r"\d+|s\b", "", piece.label)


def _is_hidden(piece: Piece) -> bool:
    return piece.state is PieceState.HIDDEN


def _count_holding(pieces: list[Piece], word: str) -> int:
    return sum(piece.kind == "text" and word.casefold() in piece.label.casefold() for piece in pieces)
