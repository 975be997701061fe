"""Parses a search query. It is plain text: nothing in it is an operator."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from hub.core.markup import storable
from hub.features.memory.search.english import STOP_WORDS
from hub.features.memory.search.fulltext import ANY_ENDING
from hub.features.memory.search.keywords import speaker_term
from hub.features.memory.search.periods import Period, periods_in
from hub.features.memory.search.terms import Token, fold, joined, tokens

LONGEST_QUERY = 2000
"""This many characters of a query are read."""
_MOST_TOKENS = 48
_MOST_TERMS = 160
_STEM_PREFIX = 5
_NAME_WEIGHT = 0.1
"""A speaker's name weighs little as a word, because it is mostly found in what the others say."""
_MINOR_WEIGHT = 0.3
_ABSENT_WEIGHT = 0.7
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,}")
_CJK_STOP_WORDS = re.compile(
    "[为為]什[么麼]|什[么麼](?:时候|時候)?|怎[么麼][样樣]?|如何|哪[里裡儿兒个個些]|是否|[请請][问問]|[我你][们們]|[吗嗎呢]"
    "|[でま]すか|ましたか|でしたか|について|教えて(?:ください)?"
)
"""The stop words of Chinese and Japanese."""


@dataclass(frozen=True, slots=True)
class QueryWord:
    """One word of a query, with the terms that count as finding it."""

    forms: tuple[tuple[str, float], ...]
    """The terms that stand for it, each with the share of the weight that it earns. The first is the word itself."""
    weight: float = 1

    @property
    def term(self) -> str:
        """Returns the first of its forms."""
        return self.forms[0][0]


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed search query."""

    text: str
    tokens: tuple[Token, ...]
    """Its tokens without the stop words, unless it has no others."""
    words: tuple[QueryWord, ...]
    pairs: tuple[str, ...]
    """Terms that follow each other, as they would stand in a `Document`."""
    periods: tuple[Period, ...]

    @classmethod
    def parse(cls, text: str, today: date) -> "Query":
        text = storable(text[:LONGEST_QUERY])
        all_tokens = list(tokens(_CJK_STOP_WORDS.sub(" ", text))) or list(tokens(text))
        significant = [token for token in all_tokens if not _is_stop_word(token)] or all_tokens
        chosen = tuple(dict.fromkeys(significant))[:_MOST_TOKENS]
        compounds = _compounds(all_tokens)
        words = {word.term: word for token in chosen for word in _words(token, compounds[token])}
        terms = [part for token in all_tokens for part in token.parts]
        pairs = [f" {first} {second} " for first, second in pairwise(terms) if first in words or second in words]
        periods = tuple(dict.fromkeys(periods_in(text, today)))
        return cls(text, chosen, tuple(words.values())[:_MOST_TERMS], tuple(pairs[:_MOST_TERMS]), periods)

    @property
    def terms(self) -> list[str]:
        """Lists the terms whose frequencies the ranking needs."""
        forms = [term for word in self.words for term, _ in word.forms]
        return list(dict.fromkeys([*forms, *map(speaker_term, self._names)]))

    @property
    def _names(self) -> list[str]:
        """Lists the terms that could be a speaker's name."""
        return [part for token in self.tokens for part in token.parts if token.unspaced or len(token.parts) == 1]

    def speakers(self, frequencies: Mapping[str, int], total: int) -> list[str]:
        """Returns the names in the query that spoke some of the memories, but not all of them."""
        return [name for name in self._names[:_MOST_TERMS] if 0 < frequencies[speaker_term(name)] < total]

    def weighed(self, frequencies: Mapping[str, int], total: int) -> list[QueryWord]:
        """Returns the words, weighted by how rare they are among `total` memories.

        A form that no memory contains is dropped, and one that is more common than the word itself earns less.
        """
        speakers = self.speakers(frequencies, total)

        def rarity(count: int) -> float:
            return math.log(1 + max(0.5, total - count + 0.5) / (count + 0.5))

        def weigh(word: QueryWord) -> QueryWord:
            own_rarity = rarity(max(1, frequencies[word.term]))
            forms = tuple(
                (term, credit * min(1, rarity(frequencies[term]) / own_rarity))
                for term, credit in word.forms
                if frequencies[term]
            )
            share = 1.0
            if word.term in speakers:
                share = _NAME_WEIGHT
            elif not forms:
                share = _ABSENT_WEIGHT
            return QueryWord(forms, word.weight * share * own_rarity)

        return [weigh(word) for word in self.words]

    def topic(self, speakers: Sequence[str]) -> str:
        """Returns the text without the speakers' names, which would match every line that greets them."""
        names = [re.escape(token.written) for token in self.tokens if token.parts[0] in speakers]
        if not names:
            return self.text
        rest = re.sub(rf"\b(?:{'|'.join(names)})\b(?:['’]s)?", "", self.text)
        return rest.strip() or self.text


def _compounds(all_tokens: Sequence[Token]) -> dict[Token, list[str]]:
    """Maps each token to the terms that it forms with its neighbours, so that `log in` finds `login`."""
    compounds: dict[Token, list[str]] = {token: [] for token in all_tokens}
    for first, second in pairwise(all_tokens):
        if first.unspaced or second.unspaced:
            continue
        compound = joined(fold(first.written), fold(second.written))
        if compound.isalnum():
            compounds[first].append(compound)
            compounds[second].append(compound)
    return compounds


def _is_stop_word(token: Token) -> bool:
    """Two capitals, such as `IT` and `US`, are not a stop word."""
    return fold(token.written) in STOP_WORDS and not (len(token.written) == 2 and token.written.isupper())


def _words(token: Token, compounds: Sequence[str]) -> list[QueryWord]:
    """Turns a token into query words. `compounds` holds the terms that it forms when joined with its neighbours."""
    if token.unspaced:
        # A pair of hiragana is mostly grammar.
        pairs = [QueryWord(((part, 1),), _MINOR_WEIGHT if re.search("[ぁ-ゖ]", part) else 1) for part in token.parts]
        return pairs + [QueryWord(((single, 1),), _MINOR_WEIGHT) for single in token.extras]
    if len(token.parts) > 1:
        whole = joined(fold(re.sub(r"[\W_]", "", token.written)), "")
        parts = [QueryWord(((part, 1), (whole, 1))) for part in token.parts]
        return parts + [QueryWord(((extra, 1),), _MINOR_WEIGHT) for extra in token.extras]
    term = token.parts[0]
    forms = [(each, 1.0) for each in (term, *token.extras, *compounds[:2])]
    if term.isalpha() and len(term) >= _STEM_PREFIX:
        forms += [(term + ANY_ENDING, 0.7), (term[:_STEM_PREFIX] + ANY_ENDING, 0.5)]
    elif _HASH.fullmatch(term):
        forms += [(term + ANY_ENDING, 1), (term[:7], 1)]
    return [QueryWord(tuple(forms))]
