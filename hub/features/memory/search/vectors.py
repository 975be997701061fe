"""Keeps Chroma in step with the memories, in the background, and asks it for the nearest."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import groupby

from tortoise.expressions import Q
from tortoise.queryset import QuerySet

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.tasks import Tasks
from hub.features.memory.search.embedder import Embedder
from hub.features.memory.search.model import find_model
from hub.features.memory.search.models import NOT_EMBEDDED, Memory, StaleVector
from hub.features.memory.search.space import VectorSpace
from hub.features.memory.search.status import why_never_vectors
from hub.settings.home import Home
from hub.settings.memory import MemorySettings
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

GATHER = 120
"""Seconds for which new memories wait before the process is started for them. Their words find them meanwhile."""
RETRY = 900
_BATCH = 32
"""A search waits for at most one."""
_NO_SPACE = 2**62
_LONGEST_TEXT = 2000
_LONG_WAIT = 1


class VectorIndex:
    def __init__(self, home: Home, settings: MemorySettings, clock: Clock) -> None:
        self._home = home
        self._model = settings.model
        self._clock = clock
        self._embedder = Embedder(home, settings, self.hurry, clock)
        self._tasks = Tasks()
        self._changed = asyncio.Event()
        self._urgent = asyncio.Event()
        self._level = asyncio.Event()
        self._never = why_never_vectors(settings)
        self.problem = self._never
        """Why the search is by keywords alone."""

    async def start(self) -> None:
        self._tasks.start(self._keep_up())
        self._tasks.start(self._embedder.end_when_idle())
        self._changed.set()

    async def close(self) -> None:
        await self._tasks.close()
        await self._embedder.close()

    def changed(self) -> None:
        self._level.clear()
        self._changed.set()

    def hurry(self) -> None:
        """Has the work begin at once, after a failure too."""
        self.changed()
        self._urgent.set()

    async def waiting(self) -> int:
        """How many memories have no vector yet."""
        return await _lacking(self._space()).count()

    async def catch_up(self, wait_seconds: float) -> bool:
        """Says whether the work has ended, for good or with a `problem`."""
        self.hurry()
        return await self._clock.wait(self._level, wait_seconds)

    async def reset(self) -> None:
        await self._embedder.reset()
        self.hurry()

    async def nearest(self, banks: Sequence[int], text: str, limit: int, wait_seconds: float) -> dict[int, float]:
        """Cosines by id. Nothing if the answer is late, though a process that is starting goes on."""
        if self.problem or not await self._worth_asking(banks, wait_seconds):
            return {}
        found: dict[int, float] = {}
        done = asyncio.Event()

        async def ask() -> None:
            try:
                before = self._embedder.space
                if before is None:
                    await self._embedder.call()
                else:
                    found.update(await self._embedder.call("nearest", banks, text, limit))
                if self._embedder.space != before and await self._is_awaited(done):
                    found.update(await self._embedder.call("nearest", banks, text, limit))
            except (NightdeskError, OSError) as error:
                self._failed(error)
                self.changed()
            finally:
                done.set()

        self._tasks.start(ask())
        if await self._may_answer_within(wait_seconds):
            await self._clock.wait(done, wait_seconds)
        done.set()
        return dict(found)

    async def _worth_asking(self, banks: Sequence[int], wait_seconds: float) -> bool:
        """A search in a hurry does not start the process for banks that have no vectors yet."""
        if self._embedder.space is not None:
            return True
        rows = Memory.filter(bank_id__in=banks)
        return await (rows if wait_seconds >= _LONG_WAIT else rows.filter(space__gt=NOT_EMBEDDED)).exists()

    async def _may_answer_within(self, wait_seconds: float) -> bool:
        """No turn waits for the process to start, and no search for the model to download."""
        if self._embedder.space is not None:
            return True
        return wait_seconds >= _LONG_WAIT and bool(await asyncio.to_thread(find_model, self._home, self._model))

    async def _is_awaited(self, done: asyncio.Event) -> bool:
        """Lets a process that has just started catch up, and says whether the search still waits."""
        await self._level.wait()
        return not done.is_set() and not self.problem

    def _failed(self, error: Exception) -> None:
        if str(error) != self.problem:
            log.warning("Memory is searched by keywords alone. %s", error)
        self.problem = str(error)

    def _space(self) -> int:
        space = VectorSpace.read(self._home.vectors)
        return space.number if space and space.model == self._model else _NO_SPACE

    async def _keep_up(self) -> None:
        # Another model, or a deleted folder.
        if not self._never and await _lacking(self._space()).filter(space__gt=NOT_EMBEDDED).exists():
            self.hurry()
        while await self._changed.wait():
            if self._embedder.space is None:
                await self._clock.wait(self._urgent, RETRY if self.problem and not self._never else GATHER)
            self._changed.clear()
            self._urgent.clear()
            try:
                await (self._drop_stale_folder() if self._never else self._work())
            except Exception as error:
                # Whatever it was, the rows still say what is left to do.
                self._failed(error)
                self._urgent.clear()
                self._changed.set()
                self._level.set()
                await self._clock.wait(self._urgent, RETRY)
                self._urgent.set()
            if not self._changed.is_set():
                self._level.set()

    async def _drop_stale_folder(self) -> None:
        """With no embedder, the one way to delete a forgotten vector is to delete them all."""
        if await StaleVector.exists():
            await self._embedder.reset()
            await StaleVector.all().delete()

    async def _work(self) -> None:
        while await StaleVector.exists() or await _lacking(self._space()).exists():
            await self._embedder.call()
            self.problem = None
            if stale := await StaleVector.all().order_by("id").limit(_BATCH):
                await self._remove(stale)
            elif space := self._embedder.space:
                await self._embed(space)
        self.problem = None

    async def _remove(self, stale: list[StaleVector]) -> None:
        # One that was restored meanwhile is embedded again.
        await Memory.filter(id__in=[each.memory for each in stale], space__isnull=False).update(space=NOT_EMBEDDED)
        for bank, group in groupby(stale, lambda each: each.bank):
            await self._embedder.call("remove", bank, list({each.memory for each in group}))
        await StaleVector.filter(id__in=[each.id for each in stale]).delete()

    async def _embed(self, space: int) -> None:
        if space != self._space():
            await self._embedder.reset()
            return
        rows = await _claim(space)
        for bank, group in groupby(sorted(rows, key=lambda row: row.bank_id), lambda row: row.bank_id):
            texts = {row.id: _spoken(row) for row in group}
            await self._embedder.call("add", bank, list(texts), list(texts.values()))
        await Memory.filter(id__in=[row.id for row in rows], space=-space).update(space=space)


def _lacking(space: int) -> QuerySet[Memory]:
    # Two ranges use the index, where `!=` would not.
    return Memory.filter(Q(space__lt=space) | Q(space__gt=space))


@atomic
async def _claim(space: int) -> list[Memory]:
    """Marks them with the space's negative. An edit removes the mark, so its old vector never counts as current."""
    rows = await _lacking(space).limit(_BATCH)
    await Memory.filter(id__in=[row.id for row in rows]).update(space=-space)
    return rows


def _spoken(memory: Memory) -> str:
    return (f"{memory.speaker}: {memory.wording}" if memory.speaker else memory.wording)[:_LONGEST_TEXT]
