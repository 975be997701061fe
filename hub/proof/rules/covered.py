"""Finds text that was in the clear, and that something now lies over wherever the page is scrolled to."""

from collections.abc import Iterator
from dataclasses import replace

from hub.proof.checks import Rule
from hub.proof.comparison.observations import PageLayout, Piece, PieceState
from hub.proof.rules.finding import Finding
from hub.proof.rules.pieces import report, worsened
from hub.proof.snapshot import quoted


def find_covered(before: PageLayout, after: PageLayout) -> Iterator[Finding]:
    old_labels = [piece.label for piece in before.pieces if piece.is_present and len(piece.label) > 3]

    def is_worse(old: Piece, new: Piece) -> bool:
        if not (old.state is PieceState.CLEAR and new.state is PieceState.COVERED):
            return False
        is_a_new_notice = new.under_notice and not any(new.cover.startswith(label[:30]) for label in old_labels)
        return not is_a_new_notice

    pairs = worsened(before.pieces, after.pieces, is_worse)
    freed = worsened(after.pieces, before.pieces, is_worse)
    # In a stack of slides, another one may be on top.
    if pairs and not any(old.box[:2] == pairs[0][1].box[:2] for old, _ in freed):
        cover = pairs[0][1].cover
        predicate = f"is now hidden behind {quoted(cover) if cover else 'something else'}"
        # A bar that all pages share is one fault, whatever it covers on each.
        yield from (replace(each, subject=cover or each.subject) for each in report(Rule.COVERED, pairs, predicate))
