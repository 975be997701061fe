"""The tree-sitter grammar for bash."""

from functools import cache
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hub.execution.shell_analysis.limits import AnalysisBudget, Budget, UnresolvableError

_MAX_CLOSINGS_TRIED = 50
_PIECE = 256


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse_tree(source: bytes, budget: Budget) -> Node:
    """Recovering from errors rereads the text in quadratic time, holding the GIL, so it is given in counted pieces."""
    budget.spend(AnalysisBudget.TEXT, len(source))
    reads = 0
    allowed = budget.left(AnalysisBudget.READS)
    view = memoryview(source)

    def read(offset: int, _: object) -> memoryview:
        nonlocal reads
        reads += 1
        return view[offset : offset + _PIECE] if reads <= allowed else view[:0]

    root = Parser(_language()).parse(read).root_node
    budget.spend(AnalysisBudget.READS, reads)
    return root


def substitution_length(text: str, budget: Budget) -> int:
    """How many characters the `$(…)` at the start of the text takes."""
    closings = (position + 1 for position, character in enumerate(text) if character == ")")
    ends = list(islice(closings, _MAX_CLOSINGS_TRIED))
    # Most end at the first bracket. What follows may be prose, which spoils a parse of the whole.
    for end in [*ends[:1], len(text), *ends[1:]]:
        source = text[:end].encode()
        opening = parse_tree(source, budget).descendant_for_byte_range(0, 2)
        node = opening.parent if opening else None
        if node and node.type == "command_substitution" and not node.has_error:
            return len(source[: node.end_byte].decode())
    raise UnresolvableError("has a substitution that cannot be parsed")
