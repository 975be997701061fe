"""Defines placeholders for text that is known only once a command runs.

They are Unicode noncharacters, which no real text contains.
"""

import hashlib
import re
import shlex
from collections.abc import Iterable

UNKNOWN = "\ufdd0"
"""This stands for any text at all."""
SOME_NAME = "\ufdd1"
"""This stands for some name below a folder, as `find` or `git ls-files` prints them."""
ALL_ENTRIES = "\ufdd2"
"""This stands for everything in a folder, as in `/*`."""
QUOTED_DOCUMENT = "\ufdd3"
EXPANDED_DOCUMENT = "\ufdd4"
"""These two mark the start of a here-document's body. The shell expands variables only in the second kind."""
SAFE_VALUE = f"0{SOME_NAME}"
"""This stands for a number, a date or a hash. It is unknown, but cannot be an option or lead out of a folder."""
ELLIPSIS = "…"

_PLACEHOLDER = re.compile(f"0?{SOME_NAME}|[{UNKNOWN}{ALL_ENTRIES}{QUOTED_DOCUMENT}{EXPANDED_DOCUMENT}]")


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def for_display(text: str) -> str:
    """Replaces each placeholder with an ellipsis."""
    return _PLACEHOLDER.sub(ELLIPSIS, text)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def join_for_display(words: Iterable[str]) -> str:
    return " ".join(for_display(shlex.quote(word)) for word in words)
