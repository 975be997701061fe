"""Normalises texts, and compares them by their words."""

import hashlib
import re
import unicodedata
from itertools import pairwise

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
    """Returns a short hash of the parts."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:length]


def fingerprint(text: str) -> str:
    """Returns a hash that two texts share only if one repeats the other.

    Spacing, closing punctuation and the case of plain words are ignored. `-r` and `-R` still differ.
    """
    normalised = []
    for token in unicodedata.normalize("NFC", text).split():
        bare = token.rstrip(".,;!。") or token
        normalised.append(bare.casefold() if bare.isalpha() else bare)
    return digest(*normalised, length=8)


def words(text: str) -> frozenset[str]:
    """Returns the text's words, without case or accents.

    A script without spaces gives its characters and their pairs.
    """
    found: set[str] = set()
    for match in re.finditer(_WORD, fold(text)):
        if unspaced := match[1]:
            found.update(unspaced)
            found.update(first + second for first, second in pairwise(unspaced))
        else:
            found.add(match[0])
    return frozenset(found)


def contains_words(text: str, wanted: frozenset[str]) -> bool:
    """Says whether the text contains all the wanted words. Nothing matches an empty set."""
    # This shortcut spares most texts from being split into words.
    if text.isascii() and not all(word in text.lower() for word in wanted):
        return False
    return bool(wanted) and wanted <= words(text)


def significant_words(text: str) -> frozenset[str]:
    """Returns the text's words without stop words such as `the`, unless it has no others."""
    return words(text) - STOP_WORDS or words(text)


def clean_line(text: str, redactor: Redactor, longest: int, noun: str) -> str:
    """Returns the text as one line with its secrets masked. It refuses one that is empty or too long."""
    if len(text) > longest:
        raise InputError(f"{noun} may have {longest:,} characters, and this has {len(text):,}. Shorten it.")
    line = one_line(redactor.mask(storable(text)))
    if not line:
        raise InputError(f"{noun} cannot be empty. Write what is to be kept.")
    return line
