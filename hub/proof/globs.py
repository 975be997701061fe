"""Path patterns, as `ui` and `protect` write them."""

import re
from collections.abc import Iterable
from functools import cache

_SIGNS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Patterns start at the root. `*` stays inside a folder, `**` does not, and a folder stands for all in it."""
    return any(_compile(pattern).fullmatch(path) for pattern in patterns)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").strip("/"))
    return re.compile("".join(_SIGNS.get(piece) or re.escape(piece) for piece in pieces) + "(?:/.*)?", re.DOTALL)
