"""Matches paths against the glob patterns of `ui` and `protect`."""

import re
from collections.abc import Iterable
from functools import cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"(\*\*/|\*\*|\*|\?|\{[^{},]*,[^{}]*\})")


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Returns whether the path matches any pattern. Patterns start at the root, and a folder matches all that is in it.

    `*` stays inside a folder, `**` does not, and `{a,b}` is either. A backslash separates folders, as on Windows.
    """
    return any(_compile(pattern).fullmatch(path) for pattern in patterns)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    path = pattern.replace("\\", "/").removeprefix("./").strip("/")
    return re.compile(_expression(path) + "(?:/.*)?", re.DOTALL)


def _expression(pattern: str) -> str:
    parts = []
    for index, piece in enumerate(_PIECE.split(pattern)):
        if index % 2 == 0:
            parts.append(re.escape(piece))
        elif piece in _WILDCARDS:
            parts.append(_WILDCARDS[piece])
        else:
            choices = (_expression(choice.strip()) for choice in piece[1:-1].split(","))
            parts.append(f"(?:{'|'.join(choices)})")
    return "".join(parts)
