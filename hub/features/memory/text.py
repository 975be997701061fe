"""Comparing texts by their words."""

import hashlib
import re
import unicodedata

from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.features.memory.search.english import STOP_WORDS
from hub.features.memory.search.terms import fold

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+"


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def digest(*parts: str, length: int = 12) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:length]


def fingerprint(text: str) -> str:
    """The same only for a repeat. Plain words may differ in case, but `-r` is not `-R`, and no word may differ."""
    tokens = (token.rstrip(".,;!。") or token for token in unicodedata.normalize("NFC", text).split())
    return digest(*(token.casefold() if token.isalpha() else token for token in tokens), length=8)


def words(text: str) -> frozenset[str]:
    """Without case or accents. A script that has no spaces gives its characters, and their pairs."""
    found: set[str] = set()
    for match in re.finditer(_WORD, fold(text)):
        run = match[1]
        found.update([*run, *map(str.__add__, run, run[1:])] if run else [match[0]])
    return frozenset(found)


def contains_words(text: str, wanted: frozenset[str]) -> bool:
    if text.isascii() and not all(word in text.lower() for word in wanted):
        return False
    return bool(wanted) and wanted <= words(text)


def significant_words(text: str) -> frozenset[str]:
    """Without `the` and its kind, unless there is nothing else."""
    return words(text) - STOP_WORDS or words(text)


def clean_line(text: str, redactor: Redactor, longest: int, noun: str) -> str:
    """One line with its secrets masked."""
    if len(text) > longest:
        raise InputError(f"{noun} may have {longest:,} characters, and this has {len(text):,}. Shorten it.")
    if not (line := one_line(redactor.mask(storable(text)))):
        raise InputError(f"{noun} cannot be empty. Write what is to be kept.")
    return line
