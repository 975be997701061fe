"""Facts and episodes. Every write joins the caller's transaction, if one is open."""

import uuid
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from tortoise.expressions import Q

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.features.memory.search.hits import Hit
from hub.features.memory.search.keywords import KeywordIndex
from hub.features.memory.search.models import (
    DEFAULT_IMPORTANCE,
    LONGEST_NAME,
    LONGEST_REF,
    LONGEST_TEXT,
    NOT_EMBEDDED,
    PLACES_PER_CONVERSATION,
    Bank,
    Memory,
    MemoryKind,
    StaleVector,
)
from hub.features.memory.search.search import TURN_WAIT, Search
from hub.store.transactions import after_commit, atomic


@dataclass(frozen=True, slots=True)
class Episode:
    text: str
    speaker: str = ""
    conversation: str = ""
    """Lines of one conversation help each other to be found. Add them in the order of speaking."""
    at: datetime | None = None
    """None is now."""
    source: str = ""
    importance: float = DEFAULT_IMPORTANCE
    """From 0 to 1."""
    tags: tuple[str, ...] = ()
    ref: str = ""
    """Makes adding it repeatable: the episode with this ref is updated, not doubled."""


class Memories:
    def __init__(
        self, keywords: KeywordIndex, search: Search, changed: Callable[[], object], redactor: Redactor, clock: Clock
    ) -> None:
        self._keywords = keywords
        self._search = search
        self._changed = changed
        self._redactor = redactor
        self._clock = clock

    async def search(
        self, banks: Sequence[Bank], query: str, limit: int = 10, wait_seconds: float = TURN_WAIT
    ) -> list[Hit]:
        """The best first. It waits `wait_seconds` seconds for the embedder, so call it outside any transaction."""
        return await self._search.run(banks, query, limit, wait_seconds)

    async def hold_more_than(self, banks: Sequence[Bank], conversation: str) -> bool:
        return await _any_outside(tuple(bank.id for bank in banks), conversation)

    async def get(self, banks: Sequence[Bank], memory: int) -> Memory | None:
        return await Memory.get_or_none(id=memory, bank_id__in=[bank.id for bank in banks])

    async def listed(
        self,
        banks: Sequence[Bank],
        kind: MemoryKind | None = None,
        superseded: bool = False,
        limit: int = 100,
        before: int | None = None,
    ) -> list[Memory]:
        """The last written first. `before` is the id at which the previous page ended."""
        rows = Memory.filter(bank_id__in=[bank.id for bank in banks], superseded_at__isnull=not superseded)
        if kind:
            # Only a fact has a key, and keys are indexed.
            rows = rows.filter(key__gt="") if kind is MemoryKind.FACT else rows.filter(key="")
        return await (rows.filter(id__lt=before) if before else rows).order_by("-id").limit(limit)

    async def fact(self, bank: Bank, key: str) -> Memory | None:
        return await Memory.filter(bank_id=bank.id, key=self._key(key), superseded_at=None).first()

    async def add(self, bank: Bank, episode: Episode) -> Memory:
        """Secrets are masked, and a text is cut at `LONGEST_TEXT`."""
        return (await self.add_all(bank, [episode]))[0]

    @atomic
    async def add_all(self, bank: Bank, episodes: Sequence[Episode]) -> list[Memory]:
        """Of two with one ref, the later counts. Give it no more than one of `keywords.indexing_batches`."""
        rows = {row.ref: row for row in (self._row(bank, episode) for episode in episodes)}
        dated = {episode.ref for episode in episodes if episode.at}
        known = {row.ref: row for row in await _with_refs(bank.id, tuple(rows))}
        for ref, old in known.items():
            await self._update(old, rows[ref], ref in dated)
        if new := [row for ref, row in rows.items() if ref not in known]:
            await _place(new)
            await self._insert(new)
        return list((rows | known).values())

    @atomic
    async def set_fact(
        self, bank: Bank, key: str, value: str, source: str = "", at: datetime | None = None, speaker: str = ""
    ) -> Memory:
        """Keys are compared without case. The old value is kept as superseded; the same value changes nothing."""
        fact = self._row(bank, Episode(value, speaker, at=at, source=source))
        fact.kind, fact.key = MemoryKind.FACT, self._key(key)
        if not fact.key or not fact.text.strip():
            raise InputError("A fact needs a key and a value. Give both.")
        old = await self.fact(bank, key)
        if old and old.text == fact.text:
            return old
        await self._insert([fact])
        if old:
            await self.supersede(old.id, f"memory:{fact.id}")
        return fact

    @atomic
    async def supersede(self, memory: int, by: str = "") -> None:
        """It is kept, and no longer found. `by` says what replaced it."""
        if row := await Memory.get_or_none(id=memory, superseded_at=None):
            await Memory.filter(id=memory).update(superseded_at=self._clock.now(), superseded_by=by, space=None)
            await self._unindex([row])

    @atomic
    async def restore(self, memory: int) -> None:
        """A restored fact supersedes the value that took its place."""
        if row := await Memory.get_or_none(id=memory, superseded_at__isnull=False):
            if row.key and (rival := await Memory.filter(bank_id=row.bank_id, key=row.key, superseded_at=None).first()):
                await self.supersede(rival.id, f"memory:{memory}")
            row.update_from_dict({"superseded_at": None, "superseded_by": ""})
            await self._save(row)

    @atomic
    async def edit(
        self, memory: int, text: str | None = None, importance: float | None = None, tags: Sequence[str] | None = None
    ) -> Memory:
        if not (row := await Memory.get_or_none(id=memory)):
            raise InputError(f"There is no memory {memory}. It may have been forgotten.")
        row.text = row.text if text is None else self._clean(text, LONGEST_TEXT)
        row.importance = row.importance if importance is None else _bounded(importance)
        row.tags = row.tags if tags is None else list(tags)
        await self._save(row)
        return row

    @atomic
    async def forget(self, memories: Collection[int]) -> int:
        """Deletes them from the tables and both indexes, a current fact with its old values. Says how many it knew."""
        rows = await Memory.filter(id__in=list(memories))
        count = len(rows)
        for fact in [row for row in rows if row.key and not row.superseded_at]:
            rows += await Memory.filter(bank_id=fact.bank_id, key=fact.key, superseded_at__isnull=False)
        if rows:
            await self._unindex(rows)
            await self._keywords.scrub()
            await Memory.filter(id__in=[row.id for row in rows]).delete()
        return count

    def _row(self, bank: Bank, episode: Episode) -> Memory:
        return Memory(
            bank_id=bank.id,
            ref=episode.ref or uuid.uuid4().hex,
            kind=MemoryKind.EPISODE,
            text=self._clean(episode.text, LONGEST_TEXT),
            speaker=storable(episode.speaker[:LONGEST_NAME]),
            conversation=storable(episode.conversation[:LONGEST_REF]),
            at=(episode.at or self._clock.now()).astimezone(UTC),
            source=episode.source,
            importance=_bounded(episode.importance),
            tags=list(episode.tags),
        )

    def _clean(self, text: str, longest: int) -> str:
        masked = self._redactor.mask(text)
        cleaned = storable(masked)
        if cleaned != masked:
            # Removing a NUL may have joined the halves of a secret.
            cleaned = self._redactor.mask(cleaned)
        return cleaned[:longest]

    def _key(self, key: str) -> str:
        return " ".join(self._clean(key, LONGEST_NAME).lower().split())[:LONGEST_NAME]

    async def _insert(self, rows: list[Memory]) -> None:
        await Memory.bulk_create(rows)
        ids = dict(await _ids_by_ref(rows[0].bank_id, tuple(row.ref for row in rows)))
        for row in rows:
            row.id = ids[row.ref]
        await self._keywords.add(rows)
        after_commit(self._changed)

    async def _update(self, old: Memory, new: Memory, dated: bool) -> None:
        names = ["text", "speaker", "conversation", "importance", "tags", *(["at"] if dated else [])]
        if changes := {name: getattr(new, name) for name in names if getattr(new, name) != getattr(old, name)}:
            old.update_from_dict(changes)
            if "conversation" in changes:
                await _place([old])
            await self._save(old)

    async def _save(self, row: Memory) -> None:
        if not row.superseded_at:
            row.space = NOT_EMBEDDED
            await self._keywords.add([row])
            after_commit(self._changed)
        await row.save()

    async def _unindex(self, rows: Sequence[Memory]) -> None:
        await self._keywords.remove([row.id for row in rows])
        await StaleVector.bulk_create([StaleVector(bank=row.bank_id, memory=row.id) for row in rows])
        after_commit(self._changed)


def _any_outside(banks: tuple[int, ...], conversation: str) -> Awaitable[bool]:
    """As two ranges, which an index serves."""
    before, after = (Q(bank_id__in=banks, **{side: conversation}) for side in ("conversation__lt", "conversation__gt"))
    return Memory.filter(before | after).exists()


async def _place(rows: Sequence[Memory]) -> None:
    """Puts each at the end of its conversation. They are of one bank."""
    ends: dict[str, int] = {}
    highest = await _last_place()
    for row in rows:
        if name := row.conversation:
            end = ends.get(name) or await _last_place(bank_id=row.bank_id, conversation=name)
            if not end:
                end = highest = (highest // PLACES_PER_CONVERSATION + 1) * PLACES_PER_CONVERSATION
            row.place = ends[name] = end + 1
        else:
            row.place = None


async def _last_place(**where: object) -> int:
    found = await _highest_place(**where)
    return found[0][0] if found else 0


def _highest_place(**where: object) -> Awaitable[list[tuple[Any, ...]]]:
    return Memory.filter(place__gt=0, **where).order_by("-place").limit(1).values_list("place")


def _with_refs(bank_id: int, refs: tuple[str, ...]) -> Awaitable[list[Memory]]:
    return Memory.filter(bank_id=bank_id, ref__in=refs)


def _ids_by_ref(bank_id: int, refs: tuple[str, ...]) -> Awaitable[list[tuple[Any, ...]]]:
    return Memory.filter(bank_id=bank_id, ref__in=refs).values_list("ref", "id")


def _bounded(importance: float) -> float:
    return min(1.0, max(0.0, importance))
