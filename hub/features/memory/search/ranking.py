"""Scores the candidates of a search, by a weighted sum of signals."""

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
CONTEXT_LINES = 2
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
"""Similarities are scaled by at least this, so that the nearest of several distant vectors does not seem near."""
_FULL_LENGTH = 40
_STEPS = [step for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1) if step]


class Ranking:
    """Scores the candidates of one search. The signals and their weights are in `WEIGHTS`."""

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
        self._score_words(words, candidates)
        # Only the nearest have a cosine, so the farthest of them stands for all others.
        floor = _UNRELATED
        if len(cosines) >= NEAREST:
            floor = max(floor, min(cosines.values()))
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
        """Returns the share of the query's weight that the lines contain between them."""
        best: dict[int, float] = {}
        for line in lines:
            for word, share in self._shares[line.id].items():
                best[word] = max(share, best.get(word, 0))
        return sum(best.values())

    def score(self, line: Document) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.signals(line).items())

    def signals(self, line: Document) -> dict[str, float]:
        """Returns the line's signals by their names in `WEIGHTS`. Each is from 0 to 1."""
        return self._text_signals(line) | self._context_signals(line) | self._speaker_and_time_signals(line)

    def _score_words(self, words: Sequence[QueryWord], candidates: Sequence[Document]) -> None:
        """Computes each candidate's BM25 score, and the share of the query's weight that it earns for each word."""
        total_weight = sum(word.weight for word in words)
        needles = [
            (number, f" {term} ".replace(f"{ANY_ENDING} ", ""), word.weight * credit / total_weight)
            for number, word in enumerate(words)
            for term, credit in sorted(word.forms, key=lambda form: form[1])
        ]
        average_length = max(1, sum(each.length for each in candidates) / max(1, len(candidates)))
        self._shares: dict[int, dict[int, float]] = {}
        bm25 = {}
        for line in candidates:
            # A word's forms are sorted by credit, so the best one that the line contains ends up in the dict.
            held = {word: (share, line.terms.count(needle)) for word, needle, share in needles if needle in line.terms}
            damping = _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * line.length / average_length)
            bm25[line.id] = sum(share * count / (count + damping) for share, count in held.values())
            self._shares[line.id] = {word: share for word, (share, _) in held.items()}
        self._keywords = _scaled(bm25, 0)

    def _text_signals(self, line: Document) -> dict[str, float]:
        signals = {"words": self._keywords[line.id], "meaning": self._meanings[line.id]}
        if not signals["words"]:
            return signals
        folded = fold(line.text) if self._identifiers else ""
        return signals | {
            "phrases": _share([pair in line.terms for pair in self._query.pairs]),
            "identifiers": _share([_contains_identifier(line.text, folded, each) for each in self._identifiers]),
            "spelling": _share([token.written in line.text for token in self._query.tokens]),
        }

    def _context_signals(self, line: Document) -> dict[str, float]:
        """Scores the line by its neighbours, by a question just before it, and by its whole conversation."""
        # A line with no place gets one that is too far from any real place to have neighbours.
        place = line.place or -CONTEXT_LINES - 1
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

    def _speaker_and_time_signals(self, line: Document) -> dict[str, float]:
        spoke = [name in line.terms for name in self._speakers]
        speaker = 0.0
        if any(spoke):
            # Of two names in a query, the first is mostly the one that is asked about.
            speaker = 1.0 if spoke[0] else 0.5
        tells_when = self._asks_when and TELLS_WHEN.search(line.terms)
        opens = (line.place or 0) % PLACES_PER_CONVERSATION <= CONTEXT_LINES
        return {
            "speaker": speaker,
            "date": max((period.closeness(line.day) for period in self._query.periods), default=0),
            "tells when": 1 if tells_when else 0,
            "substance": min(1, math.log1p(line.length) / math.log1p(_FULL_LENGTH)),
            # People open a conversation with their news. A fact has no place, and always counts as news.
            "opens": 1 if opens else 0,
        }


def _conversation(line: Document) -> int:
    """Returns a number that the lines of one conversation share. A memory in none gets a number of its own."""
    return line.place // PLACES_PER_CONVERSATION if line.place else -line.id


def _contains_identifier(text: str, folded: str, identifier: str) -> bool:
    """Says whether the text has the identifier whole, and not inside a longer one.

    `folded` is the text after `fold`. Case is ignored, except for a word in capitals, which only they mark as an
    identifier.
    """
    if not (identifier.isalpha() and identifier.isupper()):
        text = folded
        identifier = fold(identifier)
    if identifier not in text:
        return False
    start = r"(?<![a-uw-z0-9_])(?<![0-9]\.)" if identifier[0].isdigit() else r"(?<![a-z0-9_])"
    pattern = rf"{start}{re.escape(identifier)}(?![a-z0-9_+#]|-[a-z0-9]|\.[0-9])"
    return not identifier.isascii() or bool(re.search(pattern, text))


def _share(truths: Sequence[bool]) -> float:
    return sum(truths) / len(truths) if truths else 0


def _scaled(values: dict[int, float], least_top: float) -> dict[int, float]:
    """Divides the values by the largest of them, or by `least_top` if that is larger."""
    top = max([least_top, *values.values()]) or 1
    return {key: value / top for key, value in values.items()}
