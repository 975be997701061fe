"""The daily tidying that needs no agent: old history goes, and so do generated skills that nobody uses."""

import asyncio
import logging
from functools import partial

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.recurring import DAY, run_recurring
from hub.core.tasks import Tasks
from hub.features.memory import files
from hub.features.memory.folders import MemoryFolder, MemoryFolders
from hub.features.memory.notes import history
from hub.features.memory.search.models import Bank
from hub.features.memory.skills import storage as skills
from hub.features.schedules.api import Job, JobStatus, JobType
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.store.timekeeping import Timekeeper

log = logging.getLogger(__name__)

_FIRST_AFTER = 60


class Upkeep:
    """Deletes old history, and archives unused generated skills, in every memory folder once a day."""

    def __init__(
        self, folders: MemoryFolders, timekeeper: Timekeeper, home: Home, settings: Settings, clock: Clock
    ) -> None:
        self._timekeeper = timekeeper
        self._home = home
        self._settings = settings
        self._clock = clock
        self._folders = folders
        self._tasks = Tasks()

    async def start(self) -> None:
        self._tasks.start(
            run_recurring("tidying of memory", self.tidy, self._clock, first_after=_FIRST_AFTER, every=DAY)
        )

    async def close(self) -> None:
        await self._tasks.close()

    async def tidy(self) -> None:
        """Tidies every folder. It does nothing while the clock may be wrong, because it deletes by age."""
        if self._timekeeper.is_in_doubt:
            return
        folders = [self._folders.everywhere, *map(self._folders.of, await Bank.filter(retired_at=None))]
        scheduled = await self._scheduled_text()
        for folder in folders:
            try:
                await self._folders.change(partial(self._tidy, folder, scheduled))
            except NightdeskError as error:
                log.warning("%s was not tidied. %s", folder.path, error)

    def _tidy(self, folder: MemoryFolder, scheduled: str) -> None:
        settings = self._settings.memory
        today = self._folders.today()
        history.prune(folder.path, today, settings.history)
        skills.tidy(folder.path, today, settings.skill_unused_days, scheduled)

    async def _scheduled_text(self) -> str:
        """Returns the text of all active and paused jobs. A skill that it names is kept, even if it is unused."""
        jobs = await Job.exclude(status=JobStatus.ENDED).only("id", "kind", "text")
        # A heartbeat's text is the name of the file that holds its list.
        lists = [self._home.root / job.text for job in jobs if job.kind is JobType.HEARTBEAT]
        items = await asyncio.to_thread(lambda: [*map(files.read, lists)])
        return "\n".join([*(job.text for job in jobs), *items])
