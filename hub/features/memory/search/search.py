"""Finds the memories that best match a query."""

import asyncio
import math
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from hub.core.clock import Clock
from hub.features.memory.search.fulltext import ANY_ENDING, END_OF_TEXT, Document
from hub.features.memory.search.hits import Hit
from hub.features.memory.search.keywords import KeywordIndex, day_term, speaker_term
from hub.features.memory.search.models import DEFAULT_IMPORTANCE, Bank, Memory
from hub.features.memory.search.periods import Period
from hub.features.memory.search.query import Query, QueryWord
from hub.features.memory.search.ranking import CONTEXT_LINES, NEAREST, Ranking
from hub.features.memory.search.vectors import VectorIndex
from hub.settings.memory import MemorySettings

TURN_WAIT = 0.3
MOST_HITS = 200
_BY_WORDS = 100
_BY_DATE = 60
_MOST_DAYS = 30
_SPARE = 15
_WITH_CONTEXT = 30
"""How many of the best by words, and of the best by vector, bring their neighbours."""
_MOST_POSTINGS = 3000
"""How many matches the database ranks. Commoner words are weighed only in the candidates that rarer ones find."""
_LARGE_BANK = 5000
_RECOUNT_AFTER = 60
"""Counting a large bank takes a while, so its count is reused for this many seconds."""
_LEAST_KEPT = 0.5
"""The share of its score that a wholly faded episode keeps."""


class Search:
    """Gathers candidates by words, by vector and by date, adds their neighbours, and ranks them."""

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
        total = sum([await self._bank_size(bank) for bank in ids])
        words = query.weighed(frequencies, total)
        speakers = query.speakers(frequencies, total)
        cosines, by_words, by_date = await asyncio.gather(
            self._vectors.nearest(ids, query.topic(speakers), NEAREST, wait_seconds),
            self._by_words(ids, words, frequencies, max(limit, _BY_WORDS)),
            self._by_date_or_speaker(ids, query.periods, speakers),
        )
        seeds = {*by_words[:_WITH_CONTEXT], *list(cosines)[:_WITH_CONTEXT]}
        candidates = await self._candidates(ids, {*by_words, *cosines, *by_date}, seeds)

        def rank() -> dict[int, tuple[float, float]]:
            ranking = Ranking(query, words, speakers, cosines, candidates)
            scored = sorted(((ranking.score(each), each.id, each) for each in candidates), reverse=True)
            # A few spare ones are kept, because importance and fading may still reorder them.
            return {each.id: (score, ranking.coverage(each)) for score, _, each in scored[: limit + _SPARE]}

        best = await asyncio.to_thread(rank)
        hits = []
        for row in await Memory.filter(id__in=list(best)):
            score, coverage = best[row.id]
            hits.append(Hit(row, max(0, score) * self._importance_factor(row), coverage, cosines.get(row.id, 0)))
        return sorted(hits, key=lambda hit: (hit.score, hit.date, hit.id), reverse=True)[:limit]

    async def _bank_size(self, bank: int) -> int:
        """Counts the bank's current memories. A large bank's count is cached for a while."""
        size, counted_at = self._sizes.get(bank, (0, 0))
        if size < _LARGE_BANK or self._clock.monotonic() > counted_at + _RECOUNT_AFTER:
            size = (await self._keywords.frequencies([bank], [END_OF_TEXT]))[END_OF_TEXT]
            self._sizes[bank] = size, self._clock.monotonic()
        return size

    async def _by_words(
        self, banks: Sequence[int], words: Sequence[QueryWord], frequencies: Mapping[str, int], limit: int
    ) -> list[int]:
        """Finds candidates by keywords.

        The database ranks only the rarer terms; common ones give their newest matches.
        """
        terms = sorted(dict.fromkeys(term for word in words for term, _ in word.forms), key=frequencies.__getitem__)
        rare = []
        postings = 0
        for term in terms:
            postings += frequencies[term]
            if postings <= _MOST_POSTINGS:
                rare.append(term)
        found = await self._keywords.best(banks, rare, limit)
        if len(rare) < len(terms):
            own = [word.term for word in words if word.forms]
            found = await self._keywords.newest(banks, own, _BY_DATE) + found
            # A whole term comes first, because a common prefix is slow to look up.
            next_rarest = min(terms[len(rare) :], key=lambda term: term.endswith(ANY_ENDING))
            found += await self._keywords.newest(banks, [next_rarest], max(0, limit - len(found)))
        return found

    async def _by_date_or_speaker(
        self, banks: Sequence[int], periods: Sequence[Period], speakers: Sequence[str]
    ) -> list[int]:
        """Finds what was said at the time, because a question about a day may share no word with its answer.

        If the query names a speaker and no time, it returns that speaker's latest lines.
        """
        who = [speaker_term(name) for name in speakers[:1]]
        if who and not periods:
            return await self._keywords.newest(banks, who, CONTEXT_LINES)
        date_terms = list(dict.fromkeys(term for period in periods for term in _date_terms(period)))
        found: list[int] = []
        for term in date_terms[-_MOST_DAYS:]:
            if len(found) < _BY_DATE:
                found += await self._keywords.newest(banks, [term, *who], _BY_DATE)
        return found

    async def _candidates(self, banks: Sequence[int], found: Collection[int], seeds: Collection[int]) -> list[Document]:
        """Loads the found memories, and the lines around each of the seeds."""
        places = await Memory.filter(id__in=list(seeds)).values_list("place")
        around = {place + step for (place,) in places if place for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
        return await self._keywords.documents(banks, found, around)

    def _importance_factor(self, memory: Memory) -> float:
        """Returns what the score is multiplied by, for the memory's importance and for fading with age."""
        half_life = min((self._half_lives.get(tag, math.inf) for tag in memory.tags), default=math.inf)
        age = max(0, (self._clock.now() - memory.at).total_seconds())
        freshness: float = 0.5 ** (age / max(1, half_life))
        for_importance = 1 + (memory.importance - DEFAULT_IMPORTANCE) / 2
        for_age = _LEAST_KEPT + (1 - _LEAST_KEPT) * freshness
        return for_importance * for_age


def _date_terms(period: Period) -> list[str]:
    """Returns a period's index terms: its days up to two weeks, its last month up to 45 days, and else none."""
    days = (period.last - period.first).days + 1
    if days <= 14:
        return [day_term(period.first + timedelta(day)) for day in range(days + 1)]
    return [day_term(period.last)[:-2] + ANY_ENDING] if days <= 45 else []
