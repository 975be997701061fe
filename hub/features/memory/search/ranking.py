"""Orders the candidates of a search, by a weighted sum of what speaks for each."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from hub.features.memory.search.english import ASKS_WHEN, TELLS_WHEN
from hub.features.memory.search.fulltext import ANY_ENDING, Document
from hub.features.memory.search.keywords import speaker_term
from hub.features.memory.search.models import PLACES_PER_CONVERSATION
from hub.features.memory.search.query import Query, QueryWord
from hub.features.memory.search.terms import fold

NEAREST = 100
"""How many vectors are asked for."""
REACH = 2
"""How many lines before and after one are its context."""
WEIGHTS = {
    "words": 1.0,
    "phrases": 0.7,
    "identifiers": 2.0,
    "spelling": 0.15,
    "meaning": 0.9,
    "words nearby": 1.2,
    "meaning nearby": 0.3,
    "answers": 0.8,
    "words in conversation": 0.6,
    "meaning in conversation": 0.5,
    "speaker": 1.2,
    "date": 1.8,
    "tells when": 0.7,
    "substance": 0.5,
    "opens": 0.2,
}
_SATURATION = 1.2
_LENGTH_BIAS = 0.5
"""BM25's k1 and b."""
_UNRELATED = 0.15
"""The cosine of two texts that have nothing in common."""
_LEAST_RANGE = 0.3
"""So that the nearest of several distant vectors does not pass for a near one."""
_FULL_LENGTH = 40
_STEPS = [step for step in range(-REACH, REACH + 1) if step]


class Ranking:
    def __init__(
        self,
        query: Query,
        words: Sequence[QueryWord],
        speakers: Sequence[str],
        cosines: Mapping[int, float],
        candidates: Sequence[Document],
    ) -> None:
        self._query = query
        self._speakers = [f" {speaker_term(name)} " for name in speakers]
        self._asks_when = bool(ASKS_WHEN.search(query.text.lower()))
        self._identifiers = [token.written for token in query.tokens if token.is_exact]
        self._by_place = {each.place: each for each in candidates if each.place}
        self._weigh_words(words, candidates)
        # Only the nearest have a cosine, so the farthest of them stands for all others.
        floor = max(_UNRELATED, min(cosines.values()) if len(cosines) >= NEAREST else 0)
        above = {each.id: max(0, cosines.get(each.id, 0) - floor) for each in candidates}
        self._meanings = _scaled(above, _LEAST_RANGE)
        conversations = defaultdict(list)
        for each in candidates:
            conversations[_conversation(each)].append(each)
        self._conversations = {
            key: (self.coverage(*lines), max(self._meanings[each.id] for each in lines))
            for key, lines in conversations.items()
        }

    def coverage(self, *lines: Document) -> float:
        """The share of the query's weight that they hold between them."""
        best: dict[int, float] = {}
        for line in lines:
            for word, share in self._shares[line.id].items():
                best[word] = max(share, best.get(word, 0))
        return sum(best.values())

    def score(self, line: Document) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.signals(line).items())

    def signals(self, line: Document) -> dict[str, float]:
        """Each is from 0 to 1."""
        return self._of_text(line) | self._of_context(line) | self._of_occasion(line)

    def _weigh_words(self, words: Sequence[QueryWord], candidates: Sequence[Document]) -> None:
        whole = sum(word.weight for word in words)
        needles = [
            (number, f" {term} ".replace(f"{ANY_ENDING} ", ""), word.weight * credit / whole)
            for number, word in enumerate(words)
            for term, credit in sorted(word.forms, key=lambda form: form[1])
        ]
        usual = max(1, sum(each.length for each in candidates) / max(1, len(candidates)))
        self._shares: dict[int, dict[int, float]] = {}
        bm25 = {}
        for line in candidates:
            # Of a word's forms, the one with the most credit comes last.
            held = {word: (share, line.terms.count(needle)) for word, needle, share in needles if needle in line.terms}
            damping = _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * line.length / usual)
            bm25[line.id] = sum(share * count / (count + damping) for share, count in held.values())
            self._shares[line.id] = {word: share for word, (share, _) in held.items()}
        self._keywords = _scaled(bm25, 0)

    def _of_text(self, line: Document) -> dict[str, float]:
        signals = {"words": self._keywords[line.id], "meaning": self._meanings[line.id]}
        if not signals["words"]:
            return signals
        folded = fold(line.text) if self._identifiers else ""
        return signals | {
            "phrases": _share([pair in line.terms for pair in self._query.pairs]),
            "identifiers": _share([_stands_in(line.text, folded, each) for each in self._identifiers]),
            "spelling": _share([token.written in line.text for token in self._query.tokens]),
        }

    def _of_context(self, line: Document) -> dict[str, float]:
        place = line.place or -REACH - 1
        near = [self._by_place[place + step] for step in _STEPS if place + step in self._by_place]
        before = self._by_place.get(place - 1)
        question = before.id if before and re.search("[?？]", before.text[-200:]) else None
        words, meaning = self._conversations[_conversation(line)]
        return {
            "words nearby": self.coverage(line, *near),
            "meaning nearby": max(self._meanings[each.id] for each in (line, *near)),
            "answers": (self._keywords[question] + self._meanings[question]) / 2 if question else 0,
            "words in conversation": words,
            "meaning in conversation": meaning,
        }

    def _of_occasion(self, line: Document) -> dict[str, float]:
        spoke = [name in line.terms for name in self._speakers]
        return {
            # Of two names, the first is mostly the one that is asked about.
            "speaker": (spoke[0] + any(spoke)) / 2 if spoke else 0,
            "date": max((period.closeness(line.day) for period in self._query.periods), default=0),
            "tells when": self._asks_when and bool(TELLS_WHEN.search(line.terms)),
            "substance": min(1, math.log1p(line.length) / math.log1p(_FULL_LENGTH)),
            # People begin with their news. A fact, which has no place, is news throughout.
            "opens": (line.place or 0) % PLACES_PER_CONVERSATION <= REACH,
        }


def _conversation(line: Document) -> int:
    return line.place // PLACES_PER_CONVERSATION if line.place else -line.id


def _stands_in(text: str, folded: str, identifier: str) -> bool:
    """As a whole, and not as a piece of a longer one. A word that only its capitals mark must have them."""
    if not (identifier.isalpha() and identifier.isupper()):
        text = folded
        identifier = fold(identifier)
    if identifier not in text:
        return False
    start = r"(?<![a-uw-z0-9_])(?<![0-9]\.)" if identifier[0].isdigit() else r"(?<![a-z0-9_])"
    whole = rf"{start}{re.escape(identifier)}(?![a-z0-9_+#]|-[a-z0-9]|\.[0-9])"
    return not identifier.isascii() or bool(re.search(whole, text))


def _share(truths: Sequence[bool]) -> float:
    return sum(truths) / len(truths) if truths else 0


def _scaled(values: dict[int, float], least_top: float) -> dict[int, float]:
    top = max([least_top, *values.values()]) or 1
    return {key: value / top for key, value in values.items()}
