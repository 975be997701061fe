"""Writes a deep pass's facts, merges and contradictions, inside the transaction of its turn's result."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time

from hub.core.errors import InputError
from hub.features.memory.consolidation.answers import DeepAnswer, Fact, Merge
from hub.features.memory.consolidation.inputs import MERGED
from hub.features.memory.models import Pass
from hub.features.memory.search.memories import Episode, Memories
from hub.features.memory.search.models import DEFAULT_IMPORTANCE, Memory


def check_numbers(answer: DeepAnswer, shown: Mapping[int, Memory]) -> None:
    """It may touch only what it was shown, which keeps it inside its bank."""
    groups: list[Sequence[int]] = [each.between for each in answer.contradictions]
    groups += [merge.sources for merge in answer.merges]
    if any(len(set(group)) < 2 for group in groups):
        raise InputError("The agent's answer merged or contradicted a memory with itself.")
    groups += [fact.sources for fact in answer.facts] + [skill.sources for skill in answer.skills]
    if unknown := {number for group in groups for number in group} - shown.keys():
        raise InputError(f"The agent's answer named memory {str(min(unknown))[:20]}, which it was not shown.")


def standing(memory: Memory) -> tuple[bool, datetime, int]:
    """A person's word beats an agent's, and then the newer wins."""
    return memory.importance >= DEFAULT_IMPORTANCE, memory.at, memory.id


class FindingsWriter:
    def __init__(self, row: Pass, shown: Mapping[int, Memory], memories: Memories, now: datetime) -> None:
        self._row = row
        self._shown = shown
        self._memories = memories
        self._now = now

    async def write(self, answer: DeepAnswer) -> None:
        for fact in answer.facts:
            await self._add_fact(fact)
        for contradiction in answer.contradictions:
            if pair := await self._unchanged(contradiction.between):
                await self._supersede(*sorted(pair, key=standing))
        for number, merge in enumerate(answer.merges):
            await self._merge(merge, f"{MERGED}{self._row.id}:{number}")

    async def _add_fact(self, fact: Fact) -> None:
        if (sources := await self._unchanged(fact.sources)) is None:
            return
        best = max(sources, key=standing, default=None)
        old = await self._memories.fact(self._row.bank, fact.key)
        if old and old.id in self._shown and not await self._unchanged([old.id]):
            return
        at = best.at if best else min(self._now, datetime.combine(fact.date, time(12), UTC))
        source = best.source if best else f"pass:{self._row.id}"
        new = await self._memories.set_fact(self._row.bank, fact.key, fact.value, source, at)
        if old and new.id == old.id:
            return
        self._row.made.append(new.id)
        new = await self._memories.edit(new.id, importance=best.importance if best else DEFAULT_IMPORTANCE)
        if old and standing(old) > standing(new):
            await self._memories.restore(old.id)
        elif old:
            self._row.superseded.append(old.id)

    async def _merge(self, merge: Merge, ref: str) -> None:
        # A fact would lose its key.
        if not (sources := await self._unchanged(merge.sources)) or any(source.key for source in sources):
            return
        best = max(sources, key=standing)
        tags = set.intersection(*(set(source.tags) for source in sources))
        importance = max(source.importance for source in sources)
        episode = Episode(merge.text, "", "", best.at, best.source, importance, tuple(sorted(tags)), ref)
        merged = await self._memories.add(self._row.bank, episode)
        self._row.made.append(merged.id)
        for source in sources:
            await self._supersede(source, merged)

    async def _supersede(self, loser: Memory, winner: Memory) -> None:
        await self._memories.supersede(loser.id, f"memory:{winner.id}")
        self._row.superseded.append(loser.id)

    async def _unchanged(self, numbers: Sequence[int]) -> list[Memory] | None:
        """None if one has been edited, replaced or forgotten since the agent was shown it."""
        rows = await Memory.filter(id__in=list(numbers), superseded_at=None)
        same = [row for row in rows if row.text == self._shown[row.id].text]
        return same if len(same) == len(set(numbers)) else None


async def undo(row: Pass, memories: Memories) -> None:
    """A fact that has been set since stays."""
    for number in row.made:
        # Forgetting a fact that stands would take its earlier values with it.
        await memories.supersede(number)
    await memories.forget(row.made)
    for memory in await Memory.filter(id__in=row.superseded).order_by("id"):
        if not (memory.key and await memories.fact(row.bank, memory.key)):
            await memories.restore(memory.id)
