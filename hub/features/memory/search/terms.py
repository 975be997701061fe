"""Turns text into the terms of the full-text index. The database only stores them, so every database agrees."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from hub.features.memory.search.english import BASE_FORMS

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_HANGUL = "\uac00-\ud7a3"
_UNSPACED = f"{_HAN}{_HANGUL}\u3041-\u3096\u30a1-\u30fa\u30fc\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
# To `re`, vowel signs and loose accents are not letters.
_WORD = f"(?:[^\\W_{_UNSPACED}]|[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0dff])+"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_LONGEST_TERM = 64
_LONGEST_WORD = 300
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "ħ": "h"}
)
_SPELLED_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_STEMMERS = (("\u0370", "english"), ("\u0400", "greek"), ("\u0530", "russian"), ("\u0600", ""), ("\u0700", "arabic"))
"""Each stemmer follows the code point at which its script ends. An empty name means no stemming."""


@dataclass(frozen=True, slots=True)
class Token:
    """A word, an identifier, or a run of a script that is written without spaces."""

    written: str
    parts: tuple[str, ...]
    """Its terms, in order: the words of an identifier, or the overlapping pairs of characters in a run."""
    extras: tuple[str, ...] = ()
    """Other terms that find it: joined words, another spelling, or a run's single characters."""
    unspaced: bool = False

    @property
    def is_exact(self) -> bool:
        """Says whether it is an identifier, a code or a run of characters, which is best found as it is written."""
        return len(self.parts) > 1 or not self.written.isalpha() or (len(self.written) > 1 and self.written.isupper())


def fold(text: str) -> str:
    """Removes case, accents and differences of width."""
    return text.lower() if text.isascii() else _unaccented(text).casefold().translate(_PLAIN_LETTERS)


def tokens(text: str) -> Iterator[Token]:
    visible = re.sub("[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]", "", unicodedata.normalize("NFKC", text))
    for run, word in _token_pattern().findall(visible):
        yield _unspaced_token(run) if run else _word_token(word[:_LONGEST_WORD])


def joined(first: str, second: str) -> str:
    """Joins two words into the term that `log in`, `log-in`, `logIn` and `login` share."""
    # The dot keeps version 1.2 apart from the number 12.
    separator = "." if first[-1:].isdigit() and second[:1].isdigit() else ""
    return stem(first + separator + second)


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    word = BASE_FORMS.get(word, word)[:_LONGEST_TERM]
    language = next((name for end, name in _STEMMERS if word < end), "")
    if not language or not word.isalpha():
        return word
    return _stemmer(language).stemWord(word) or word


@cache
def _token_pattern() -> re.Pattern[str]:
    word = rf"(?:(?<![\w.#-])(?:--|[.#]|_+))?{_WORD}(?:(?:[_./\\@-]+|::?){_WORD})*(?:(?<=[A-Za-z])(?:\+\+|#|_+)(?!\w))?"
    return re.compile(f"([{_UNSPACED}]+)|({word}|[{_EMOJI}])")


@cache
def _stemmer(language: str) -> Any:
    import Stemmer  # type: ignore[import-not-found]

    return Stemmer.Stemmer(language, 0)


def _unaccented(text: str) -> str:
    bare = re.sub("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare)


def _unspaced_token(run: str) -> Token:
    if len(run) == 1:
        return Token(run, (run,), unspaced=True)
    singles = re.findall(f"[{_HAN}{_HANGUL}]", run)
    return Token(run, tuple(map("".join, pairwise(run))), tuple(singles), unspaced=True)


@lru_cache(maxsize=10_000)
def _word_token(written: str) -> Token:
    """Builds the token of a word. An identifier is split at punctuation and at changes of case."""
    extras = []
    words = []
    for segment in re.split(r"[./\\@:]+", _unaccented(written).lstrip("#")):
        pieces = re.split(r"[_-]+|^[vV](?=\d+$)|(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])(?![A-Z]s\b)", segment)
        found = [fold(piece) for piece in pieces if piece]
        words += found
        if len(found) > 2:
            extras.append(stem("".join(found)))
    words = words or [written]
    extras += [joined(*pair) for pair in pairwise(words)]
    if re.fullmatch(r"[vV]\d[\d.]*", written):
        extras.append(joined("v", words[0]))
    spelled = written.lower().translate(_SPELLED_UMLAUTS)
    if written.isalpha() and spelled != written.lower():
        extras.append(stem(fold(spelled)))
    return Token(written, tuple(map(stem, words)), tuple(extras))
