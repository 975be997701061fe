"""Keeps the full-text index in step with the memories."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date
from itertools import groupby
from typing import TypeVar

from hub.features.memory.search.fulltext import END_OF_TEXT, FullText
from hub.features.memory.search.models import Memory
from hub.features.memory.search.terms import tokens
from hub.store.transactions import atomic

T = TypeVar("T")

_SLICE = 50
_SLICE_CHARACTERS = 16_000


def speaker_term(name: str) -> str:
    return f"@{name}"


def day_term(day: date) -> str:
    return f"#{day.isoformat()}"


def indexing_batches(items: Iterable[tuple[T, str]]) -> Iterator[list[T]]:
    """Groups things by their texts, so that indexing one group holds the event loop for a few milliseconds."""
    group: list[T] = []
    size = 0
    for item, text in items:
        if group and (len(group) == _SLICE or size + len(text) > _SLICE_CHARACTERS):
            yield group
            group = []
            size = 0
        group.append(item)
        size += len(text)
    if group:
        yield group


class KeywordIndex(FullText):
    async def add(self, memories: Iterable[Memory]) -> None:
        for bank, group in groupby(memories, lambda memory: memory.bank_id):
            await self.put(bank, {memory.id: _terms(memory) for memory in group})

    async def repair(self) -> None:
        """Adds what the index lacks. It may be interrupted at any moment."""
        if await self.is_sealed():
            return
        last = 0
        while missing := await self.missing(last, _SLICE):
            last = missing[-1]
            texts: dict[int, str] = dict(await Memory.filter(id__in=missing).values_list("id", "text"))
            for group in indexing_batches(texts.items()):
                await self._add_current(group)
        await atomic(self.seal)()

    @atomic
    async def empty(self) -> None:
        await self.drop()
        await self.prepare()

    @atomic
    async def _add_current(self, ids: list[int]) -> None:
        await self.add(await Memory.filter(id__in=ids, superseded_at=None))


def _terms(memory: Memory) -> list[str]:
    found = list(tokens(memory.wording))
    return [
        *(part for token in found for part in token.parts),
        END_OF_TEXT,
        *(extra for token in found for extra in token.extras),
        *(speaker_term(part) for token in tokens(memory.speaker) for part in token.parts),
        day_term(memory.at.astimezone(UTC).date()),
    ]
