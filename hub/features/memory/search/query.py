"""What a query asks for. It is plain text: nothing in it is an operator."""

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
"""Characters. The rest is not read."""
_MOST_TOKENS = 48
_MOST_TERMS = 160
_STEM_PREFIX = 5
_NAME_WEIGHT = 0.1
"""A speaker's name is mostly found in what the others say."""
_HELPER_WEIGHT = 0.3
_ABSENT_WEIGHT = 0.7
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,}")
_ASKING = re.compile(
    "[为為]什[么麼]|什[么麼](?:时候|時候)?|怎[么麼][样樣]?|如何|哪[里裡儿兒个個些]|是否|[请請][问問]|[我你][们們]|[吗嗎呢]"
    "|[でま]すか|ましたか|でしたか|について|教えて(?:ください)?"
)
"""The stop words of Chinese and Japanese."""


@dataclass(frozen=True, slots=True)
class QueryWord:
    """One thing that a memory may hold."""

    forms: tuple[tuple[str, float], ...]
    """Terms that stand for it, each with the credit that it earns. The first is its own."""
    weight: float = 1


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    tokens: tuple[Token, ...]
    """Without the stop words, unless there is nothing else."""
    words: tuple[QueryWord, ...]
    pairs: tuple[str, ...]
    """Terms that follow each other, as they would stand in a `Document`."""
    periods: tuple[Period, ...]

    @classmethod
    def parse(cls, text: str, today: date) -> "Query":
        text = storable(text[:LONGEST_QUERY])
        every = list(tokens(_ASKING.sub(" ", text))) or list(tokens(text))
        telling = [token for token in every if not _is_filler(token)] or every
        chosen = tuple(dict.fromkeys(telling))[:_MOST_TOKENS]
        together: dict[Token, list[str]] = {token: [] for token in every}
        for first, second in pairwise(every):
            if not (first.unspaced or second.unspaced):
                both = joined(fold(first.written), fold(second.written))
                if both.isalnum():
                    together[first].append(both)
                    together[second].append(both)
        words = {word.forms[0][0]: word for token in chosen for word in _words(token, together[token])}
        pairs = [
            f" {first} {second} "
            for first, second in pairwise(part for token in every for part in token.parts)
            if first in words or second in words
        ]
        periods = tuple(dict.fromkeys(periods_in(text, today)))
        return cls(text, chosen, tuple(words.values())[:_MOST_TERMS], tuple(pairs[:_MOST_TERMS]), periods)

    @property
    def terms(self) -> list[str]:
        """All whose frequency the ranking needs."""
        forms = [term for word in self.words for term, _ in word.forms]
        return list(dict.fromkeys([*forms, *map(speaker_term, self._names)]))

    @property
    def _names(self) -> list[str]:
        return [part for token in self.tokens for part in token.parts if token.unspaced or len(token.parts) == 1]

    def speakers(self, frequencies: Mapping[str, int], total: int) -> list[str]:
        """The names in it that tell some of the memories from the others, in order."""
        return [name for name in self._names[:_MOST_TERMS] if 0 < frequencies[speaker_term(name)] < total]

    def weighed(self, frequencies: Mapping[str, int], total: int) -> list[QueryWord]:
        """Rare words weigh more. A form that is commoner than the word's own earns less."""
        speakers = self.speakers(frequencies, total)

        def rarity(count: int) -> float:
            return math.log(1 + max(0.5, total - count + 0.5) / (count + 0.5))

        def weigh(word: QueryWord) -> QueryWord:
            own = word.forms[0][0]
            held = [(term, credit) for term, credit in word.forms if frequencies[term]]
            most = rarity(max(1, frequencies[own]))
            forms = tuple((term, credit * min(1, rarity(frequencies[term]) / most)) for term, credit in held)
            share = _NAME_WEIGHT if own in speakers else 1 if held else _ABSENT_WEIGHT
            return QueryWord(forms, word.weight * share * most)

        return [weigh(word) for word in self.words]

    def topic(self, speakers: Sequence[str]) -> str:
        """The text without the speakers' names, which would draw a vector to every line that greets them."""
        names = [re.escape(token.written) for token in self.tokens if token.parts[0] in speakers]
        return (re.sub(rf"\b(?:{'|'.join(names)})\b(?:['’]s)?", "", self.text) if names else "").strip() or self.text


def _is_filler(token: Token) -> bool:
    """`IT` and `US` are not."""
    return fold(token.written) in STOP_WORDS and not (len(token.written) == 2 and token.written.isupper())


def _words(token: Token, together: Sequence[str]) -> list[QueryWord]:
    if token.unspaced:
        # A pair of hiragana is mostly grammar.
        pairs = [QueryWord(((part, 1),), _HELPER_WEIGHT if re.search("[ぁ-ゖ]", part) else 1) for part in token.parts]
        return pairs + [QueryWord(((single, 1),), _HELPER_WEIGHT) for single in token.extras]
    if len(token.parts) > 1:
        whole = joined(fold(re.sub(r"[\W_]", "", token.written)), "")
        parts = [QueryWord(((part, 1), (whole, 1))) for part in token.parts]
        return parts + [QueryWord(((extra, 1),), _HELPER_WEIGHT) for extra in token.extras]
    term = token.parts[0]
    forms = [(each, 1.0) for each in (term, *token.extras, *together[:2])]
    if term.isalpha() and len(term) >= _STEM_PREFIX:
        forms += [(term + ANY_ENDING, 0.7), (term[:_STEM_PREFIX] + ANY_ENDING, 0.5)]
    elif _HASH.fullmatch(term):
        forms += [(term + ANY_ENDING, 1), (term[:7], 1)]
    return [QueryWord(tuple(forms))]
