"""Gathers candidates by words, by vector, by date and by neighbourhood, and gives the best."""

import asyncio
import math
from collections.abc import Awaitable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from hub.core.clock import Clock
from hub.features.memory.search.fulltext import ANY_ENDING, END_OF_TEXT, Document
from hub.features.memory.search.hits import Hit
from hub.features.memory.search.keywords import KeywordIndex, day_term, speaker_term
from hub.features.memory.search.models import DEFAULT_IMPORTANCE, Bank, Memory
from hub.features.memory.search.periods import Period
from hub.features.memory.search.query import Query, QueryWord
from hub.features.memory.search.ranking import NEAREST, REACH, Ranking
from hub.features.memory.search.vectors import VectorIndex
from hub.settings.memory import MemorySettings

TURN_WAIT = 0.3
MOST_HITS = 200
_BY_WORDS = 100
_BY_OCCASION = 60
_MOST_DAYS = 30
_SPARE = 15
_WITH_CONTEXT = 30
"""How many of the best by words, and of the best by vector, bring their neighbours."""
_MOST_POSTINGS = 3000
"""How many matches the database ranks. Commoner words are weighed only in the candidates that rarer ones find."""
_MANY = 5000
_RECOUNT = 60
"""So many memories take a while to count, and a count that is so many seconds old is near enough."""
_LEAST_KEPT = 0.5
"""The share of its score that a wholly faded episode keeps."""


class Search:
    def __init__(self, keywords: KeywordIndex, vectors: VectorIndex, settings: MemorySettings, clock: Clock) -> None:
        self._keywords = keywords
        self._vectors = vectors
        self._half_lives = settings.half_life
        self._clock = clock
        self._sizes: dict[int, tuple[int, float]] = {}

    async def run(self, banks: Sequence[Bank], text: str, limit: int, wait_seconds: float) -> list[Hit]:
        ids = list({bank.id for bank in banks})
        query = Query.parse(text, self._clock.now().date())
        if not (ids and query.words):
            return []
        frequencies = await self._keywords.frequencies(ids, query.terms)
        total = sum([await self._size(bank) for bank in ids])
        words = query.weighed(frequencies, total)
        speakers = query.speakers(frequencies, total)
        cosines, by_words, by_occasion = await asyncio.gather(
            self._vectors.nearest(ids, query.topic(speakers), NEAREST, wait_seconds),
            self._by_words(ids, words, frequencies, max(limit, _BY_WORDS)),
            self._by_occasion(ids, query.periods, speakers),
        )
        seeds = {*by_words[:_WITH_CONTEXT], *list(cosines)[:_WITH_CONTEXT]}
        candidates = await self._candidates(ids, {*by_words, *cosines, *by_occasion}, seeds)

        def rank() -> dict[int, tuple[float, float]]:
            ranking = Ranking(query, words, speakers, cosines, candidates)
            scored = sorted(((ranking.score(each), each.id, each) for each in candidates), reverse=True)
            # Some more than are wanted, as importance and fading may yet reorder them.
            return {each.id: (score, ranking.coverage(each)) for score, _, each in scored[: limit + _SPARE]}

        best = await asyncio.to_thread(rank)
        hits = [
            Hit(row, max(0, best[row.id][0]) * self._standing(row), best[row.id][1], cosines.get(row.id, 0))
            for row in await _with_ids(tuple(best))
        ]
        return sorted(hits, key=lambda hit: (hit.score, hit.date, hit.id), reverse=True)[:limit]

    async def _size(self, bank: int) -> int:
        size, counted_at = self._sizes.get(bank, (0, 0))
        if size < _MANY or self._clock.monotonic() > counted_at + _RECOUNT:
            size = (await self._keywords.frequencies([bank], [END_OF_TEXT]))[END_OF_TEXT]
            self._sizes[bank] = size, self._clock.monotonic()
        return size

    async def _by_words(
        self, banks: Sequence[int], words: Sequence[QueryWord], frequencies: Mapping[str, int], limit: int
    ) -> list[int]:
        terms = sorted(dict.fromkeys(term for word in words for term, _ in word.forms), key=frequencies.__getitem__)
        rare = []
        postings = 0
        for term in terms:
            if (postings := postings + frequencies[term]) <= _MOST_POSTINGS:
                rare.append(term)
        found = await self._keywords.best(banks, rare, limit)
        if len(rare) < len(terms):
            own = [word.forms[0][0] for word in words if word.forms]
            found = await self._keywords.newest(banks, own, _BY_OCCASION) + found
            # A whole term comes first, as a common beginning is slow to look up.
            next_rarest = min(terms[len(rare) :], key=lambda term: term.endswith(ANY_ENDING))
            found += await self._keywords.newest(banks, [next_rarest], max(0, limit - len(found)))
        return found

    async def _by_occasion(self, banks: Sequence[int], periods: Sequence[Period], speakers: Sequence[str]) -> list[int]:
        """What was said at the time, as a question about a day may share no word with its answer."""
        who = [speaker_term(name) for name in speakers[:1]]
        found: list[int] = []
        for term in list(dict.fromkeys(term for period in periods for term in _date_terms(period)))[-_MOST_DAYS:]:
            if len(found) < _BY_OCCASION:
                found += await self._keywords.newest(banks, [term, *who], _BY_OCCASION)
        return found if periods or not who else await self._keywords.newest(banks, who, REACH)

    async def _candidates(self, banks: Sequence[int], found: Collection[int], seeds: Collection[int]) -> list[Document]:
        places = await _places(tuple(seeds))
        around = {place + step for (place,) in places if place for step in range(-REACH, REACH + 1)}
        return await self._keywords.documents(banks, found, around)

    def _standing(self, memory: Memory) -> float:
        half_life = min((self._half_lives.get(tag, math.inf) for tag in memory.tags), default=math.inf)
        fresh: float = 0.5 ** (max(0, (self._clock.now() - memory.at).total_seconds()) / max(1, half_life))
        return (1 + (memory.importance - DEFAULT_IMPORTANCE) / 2) * (_LEAST_KEPT + (1 - _LEAST_KEPT) * fresh)


def _date_terms(period: Period) -> list[str]:
    days = (period.last - period.first).days + 1
    if days <= 14:
        return [day_term(period.first + timedelta(day)) for day in range(days + 1)]
    return [day_term(period.last)[:-2] + ANY_ENDING] if days <= 45 else []


def _with_ids(ids: tuple[int, ...]) -> Awaitable[list[Memory]]:
    return Memory.filter(id__in=ids)


def _places(ids: tuple[int, ...]) -> Awaitable[list[tuple[Any, ...]]]:
    return Memory.filter(id__in=ids).values_list("place")
