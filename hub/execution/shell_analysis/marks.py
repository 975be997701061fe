"""Stand-ins for text that only running could tell. They are Unicode noncharacters, which no real text holds."""

import hashlib
import re
import shlex
from collections.abc import Iterable

UNKNOWN = "\ufdd0"
"""Any text at all."""
SOME = "\ufdd1"
"""Some name below a folder, as `find` or `git ls-files` prints them."""
EVERY = "\ufdd2"
"""All that a folder holds, as in `/*`."""
QUOTED_DOCUMENT = "\ufdd3"
EXPANDED_DOCUMENT = "\ufdd4"
"""What follows is the body of a here-document."""
TOKEN = f"0{SOME}"
"""A number, a date or a hash: unknown, but neither an option nor a way out of the folder."""
ELLIPSIS = "…"

_MARK = re.compile(f"0?{SOME}|[{UNKNOWN}{EVERY}{QUOTED_DOCUMENT}{EXPANDED_DOCUMENT}]")


def is_marked(text: str) -> bool:
    return _MARK.search(text) is not None


def readable(text: str) -> str:
    return _MARK.sub(ELLIPSIS, text)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def joined(words: Iterable[str]) -> str:
    return " ".join(readable(shlex.quote(word)) for word in words)
