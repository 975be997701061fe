"""The daily tidying that needs no agent: old history goes, and so do generated skills that nobody uses."""

import asyncio
import logging
from functools import partial

from hub.core.errors import NightdeskError
from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.features.memory import files
from hub.features.memory.folders import MemoryFolders, Shelf
from hub.features.memory.notes import history
from hub.features.memory.search.models import Bank
from hub.features.memory.skills import folders as skills
from hub.features.schedules.api import Job, JobKind, JobStatus

log = logging.getLogger(__name__)

_FIRST_AFTER = 60
_EVERY = 86_400


class Upkeep:
    def __init__(self, engine: Engine, shelves: MemoryFolders) -> None:
        self._engine = engine
        self._shelves = shelves
        self._tasks = Tasks()

    async def start(self) -> None:
        self._tasks.start(self._keep_tidying())

    async def close(self) -> None:
        await self._tasks.close()

    async def tidy(self) -> None:
        if self._engine.timekeeper.is_in_doubt:
            return
        shelves = [self._shelves.everywhere, *map(self._shelves.of, await Bank.filter(retired_at=None))]
        scheduled = await self._scheduled_text()
        for shelf in shelves:
            try:
                await self._shelves.change(partial(self._tidy, shelf, scheduled))
            except NightdeskError as error:
                log.warning("%s was not tidied. %s", shelf.folder, error)

    def _tidy(self, shelf: Shelf, scheduled: str) -> None:
        settings = self._engine.settings.memory
        today = self._shelves.today()
        history.prune(shelf.folder, today, settings.history)
        skills.tidy(shelf.folder, today, settings.skill_unused_days, scheduled)

    async def _scheduled_text(self) -> str:
        """A paused job counts. A heartbeat's text is the name of its list."""
        jobs = await Job.exclude(status=JobStatus.ENDED).only("id", "kind", "text")
        lists = [self._engine.home.root / job.text for job in jobs if job.kind is JobKind.HEARTBEAT]
        items = await asyncio.to_thread(lambda: [*map(files.read, lists)])
        return "\n".join([*(job.text for job in jobs), *items])

    async def _keep_tidying(self) -> None:
        await self._engine.clock.sleep(_FIRST_AFTER)
        while True:
            try:
                await self.tidy()
            except Exception:
                log.exception("The tidying of memory failed.")
            await self._engine.clock.sleep(_EVERY)
