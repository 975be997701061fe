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

_BATCH = 50
_BATCH_CHARACTERS = 16_000


def speaker_term(name: str) -> str:
    return f"@{name}"


def day_term(day: date) -> str:
    return f"#{day.isoformat()}"


def indexing_batches(items: Iterable[tuple[T, str]]) -> Iterator[list[T]]:
    """Splits items, each given with its text, into batches that take only a few milliseconds to index."""
    group: list[T] = []
    size = 0
    for item, text in items:
        if group and (len(group) == _BATCH or size + len(text) > _BATCH_CHARACTERS):
            yield group
            group = []
            size = 0
        group.append(item)
        size += len(text)
    if group:
        yield group


class KeywordIndex(FullText):
    """The full-text index of the memories. It turns them into terms, and can rebuild itself from their rows."""

    async def add(self, memories: Iterable[Memory]) -> None:
        for bank, group in groupby(memories, lambda memory: memory.bank_id):
            await self.put(bank, {memory.id: _terms(memory) for memory in group})

    async def repair(self) -> None:
        """Adds what the index lacks. It may be interrupted at any moment."""
        if await self.is_complete():
            return
        last = 0
        while missing := await self.missing(last, _BATCH):
            last = missing[-1]
            texts: dict[int, str] = dict(await Memory.filter(id__in=missing).values_list("id", "text"))
            for group in indexing_batches(texts.items()):
                await self._add_current(group)
        await atomic(self.mark_complete)()

    @atomic
    async def empty(self) -> None:
        await self.drop()
        await self.prepare()

    @atomic
    async def _add_current(self, ids: list[int]) -> None:
        await self.add(await Memory.filter(id__in=ids, superseded_at=None))


def _terms(memory: Memory) -> list[str]:
    """Returns the memory's terms: those of its text in order, then other spellings, its speaker and its day."""
    found = list(tokens(memory.wording))
    return [
        *(part for token in found for part in token.parts),
        END_OF_TEXT,
        *(extra for token in found for extra in token.extras),
        *(speaker_term(part) for token in tokens(memory.speaker) for part in token.parts),
        day_term(memory.at.astimezone(UTC).date()),
    ]
