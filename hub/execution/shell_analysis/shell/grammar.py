"""Runs tree-sitter's grammar for bash, within the analysis budget."""

from functools import cache
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hub.execution.shell_analysis.limits import AnalysisBudget, UnresolvableError, WorkKind

_MAX_CLOSINGS_TRIED = 50
_PIECE_BYTES = 256


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse_tree(source: bytes, budget: AnalysisBudget) -> Node:
    """Parses the source, which is handed to the parser in small pieces that count against the budget.

    The reason is that error recovery rereads the text in quadratic time, and holds the GIL meanwhile.
    """
    budget.spend(WorkKind.TEXT, len(source))
    reads = 0
    allowed = budget.left(WorkKind.READS)
    view = memoryview(source)

    def read(offset: int, _: object) -> memoryview:
        nonlocal reads
        reads += 1
        return view[offset : offset + _PIECE_BYTES] if reads <= allowed else view[:0]

    root = Parser(_language()).parse(read).root_node
    budget.spend(WorkKind.READS, reads)
    return root


def substitution_length(text: str, budget: AnalysisBudget) -> int:
    """Returns the length of the `$(…)` at the start of the text."""
    closings = (position + 1 for position, character in enumerate(text) if character == ")")
    ends = list(islice(closings, _MAX_CLOSINGS_TRIED))
    # Most substitutions end at the first bracket. What follows may be prose, which makes a parse of the whole text
    # fail.
    for end in [*ends[:1], len(text), *ends[1:]]:
        source = text[:end].encode()
        opening = parse_tree(source, budget).descendant_for_byte_range(0, 2)
        node = opening.parent if opening else None
        if node and node.type == "command_substitution" and not node.has_error:
            return len(source[: node.end_byte].decode())
    raise UnresolvableError("has a substitution that cannot be parsed")
