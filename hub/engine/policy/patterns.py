"""Matches the operator's rules against the subject of an effect."""

import re
import unicodedata
from fnmatch import fnmatchcase

from hub.core.typography import DASHES, single_spaces, straight_quotes, trimmed

_QUOTED_OR_PLAIN = re.compile(r"""('[^']*'|"[^"]*"|\\.)|[^'"\\]+""")
_NAMES_A_PLACE = re.compile(r"(read|search|edit|delete|move|fetch) ")
_ANY_DASH = re.compile(f"[{DASHES}]")
_RUN_OF_DASHES = re.compile(f"[-{DASHES}]+")


def denies(pattern: str, subject: str) -> bool:
    """Whether a deny rule matches. It ignores spaces, quotes and dashes that an editor could have changed."""
    if _matches(subject, pattern):
        return True
    wanted = _loosely(pattern)
    given = _loosely(subject)
    if _ANY_DASH.search(pattern):
        # One long dash may stand for one hyphen or for two.
        wanted = _RUN_OF_DASHES.sub("-", wanted)
        given = _RUN_OF_DASHES.sub("-", given)
    return _matches(given, wanted)


def allows(pattern: str, subject: str) -> bool:
    """Whether an allow rule matches. Only the gaps between the rule's words are tidied, so a doubt is no match."""
    return _matches(subject, pattern) or _matches(subject, _with_plain_gaps(trimmed(pattern)))


def _matches(subject: str, pattern: str) -> bool:
    """Matches a glob in which only `*` and `?` are special. `git push *` also matches a bare `git push`."""
    pattern = pattern.strip().replace("[", "[[]")
    return fnmatchcase(subject, pattern) or fnmatchcase(subject, pattern.removesuffix(" *"))


def _loosely(text: str) -> str:
    unquoted = re.sub("['\"]", "", straight_quotes(unicodedata.normalize("NFKC", text)))
    return " ".join(single_spaces(unquoted).split())


def _with_plain_gaps(pattern: str) -> str:
    """Makes each gap between words one ordinary space, except inside quotes and in a path."""
    if _NAMES_A_PLACE.match(single_spaces(pattern)):
        verb, _, place = re.sub(r"\s", " ", pattern, count=1).partition(" ")
        return f"{single_spaces(verb)} {trimmed(place)}"
    return _QUOTED_OR_PLAIN.sub(lambda part: part[1] or single_spaces(part[0]), pattern)
