"""Rewrites the two forms that the grammar often gets wrong into ones that it gets right.

It ends a here-document at any line that merely begins like the delimiter, and fails on `cat <<A; ls`. So each body
moves into a quoted word, `< 'BODY'`, behind a placeholder that the word scanner knows. It also has no `time` keyword.
"""

import re
import shlex

from tree_sitter import Node

from hub.execution.shell_analysis.limits import AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.placeholders import EXPANDED_DOCUMENT, QUOTED_DOCUMENT
from hub.execution.shell_analysis.shell.grammar import parse_tree

_CANDIDATE = re.compile(rb"<<-?|\btime(?=[ \t]+(?:[({]|for |while ))")
_OPENING = re.compile(
    rb"""[ \t]*(?P<delimiter>(?:[^\s;&|<>()'"\\$`]|\\\w|'[^'\n]*'|"[^"\\\n]*")++)(?=[\s;&|<>)])"""
    rb"""(?P<rest>(?:(?<=\s)#[^\n]*|[^\n'"\\`({]|\\.|'[^']*'|"(?:\\.|[^"\\])*"|\([^\n()]*\)|\{[^\n{}]*\})*+)\n""",
    re.DOTALL,
)
_DOCUMENT_PLACEHOLDERS = re.compile(f"{QUOTED_DOCUMENT}|{EXPANDED_DOCUMENT}".encode())
_UNCLEAR = "has a here-document whose end is unclear"


def rewrite_and_parse(source: bytes, budget: AnalysisBudget) -> tuple[bytes, Node]:
    """Returns the rewritten source and its tree."""
    root = parse_tree(source, budget)
    position = 0
    while candidate := _CANDIDATE.search(source, position):
        start, position = candidate.span()
        node = root.descendant_for_byte_range(start, position)
        if node and candidate[0] == b"time" and node.parent and node.parent.type == "command_name":
            source = source[:start] + b"    " + source[position:]
            root = parse_tree(source, budget)
        elif node and node.next_sibling and node.next_sibling.type == "heredoc_start":
            word, after = _take_document(source, position, strips_tabs=candidate[0] == b"<<-")
            source = source[:start] + b"<" + word + after
            root = parse_tree(source, budget)
            position = start + 1 + len(word)
    # An earlier tree may have had errors, and so have taken quoted text for the opening of a document.
    for placeholder in _DOCUMENT_PLACEHOLDERS.finditer(source):
        node = root.descendant_for_byte_range(*placeholder.span())
        if not node or node.type != "raw_string" or node.start_byte != placeholder.start() - 1:
            raise UnresolvableError(_UNCLEAR)
    return source, root


def _take_document(source: bytes, position: int, *, strips_tabs: bool) -> tuple[bytes, bytes]:
    """Returns a here-document's body as one word, and the source after the opening with the body removed."""
    if not (opening := _OPENING.match(source, position)):
        raise UnresolvableError(_UNCLEAR)
    written = opening["delimiter"].decode()
    delimiter = "".join(shlex.split(written))
    lines = source[opening.end() :].decode().split("\n")
    stripped = [line.lstrip("\t") for line in lines] if strips_tabs else lines
    if delimiter not in stripped:
        raise UnresolvableError(_UNCLEAR)
    end = stripped.index(delimiter)
    body = "".join(f"{line}\n" for line in stripped[:end])
    # A shell also ends it at a delimiter that is split by a backslash, or that closes a substitution.
    joined_lines = body.replace("\\\n", "") if written == delimiter else body
    if (
        re.search(rf"(?m)^\t*{re.escape(delimiter)}[ \t]*[)`]", joined_lines)
        or delimiter in joined_lines.split("\n")[:-1]
    ):
        raise UnresolvableError(_UNCLEAR)
    word = shlex.quote((EXPANDED_DOCUMENT if written == delimiter else QUOTED_DOCUMENT) + body)
    return word.encode(), opening["rest"] + "\n".join(["", *lines[end + 1 :]]).encode()
