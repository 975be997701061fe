"""The tree-sitter grammar for bash."""

from functools import cache
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hub.effects.limits import Budget, UnresolvableError, Work

_MAX_CLOSINGS_TRIED = 50


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse_tree(source: bytes, budget: Budget) -> Node:
    budget.spend(Work.TEXT, len(source))
    return Parser(_language()).parse(source).root_node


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
