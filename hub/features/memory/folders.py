"""The folders that hold notes, lessons and skills: one for each bank, and one for the whole hub."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TypeVar

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.markup import literal, storable
from hub.core.turns import Asker
from hub.engine.turns.directory import Sessions
from hub.features.memory import files
from hub.features.memory.lessons import log
from hub.features.memory.notes import entries, history
from hub.features.memory.search.banks import Banks
from hub.features.memory.search.models import Bank
from hub.features.memory.skills import format as skill_format
from hub.features.memory.skills import storage
from hub.settings.home import Home
from hub.settings.schema import Settings

T = TypeVar("T")

EVERYWHERE = "*"
"""In place of a bank's name: the hub's own folder."""
_MOST_WARNINGS = 10


@dataclass(frozen=True, slots=True)
class MemoryFolder:
    path: Path
    bank: Bank | None = None

    @property
    def name(self) -> str:
        return self.bank.name if self.bank else EVERYWHERE


@dataclass(frozen=True, slots=True)
class FolderContents:
    folder: MemoryFolder
    lessons: Sequence[log.Lesson] = ()
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    days: Sequence[history.Day] = ()
    skills: Sequence[skill_format.Skill] = ()
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """The files that are left out, by their path in the folder's folder, each with the cause."""
    broken_lessons: Sequence[int] = ()
    """The numbers of the lines of the lessons' file that are left out."""

    def problems(self, *beginnings: str) -> list[str]:
        """A sentence for each file that is left out, or for those whose paths begin in one of these ways."""
        return [
            f"{self._shown(name)} is left out. {cause}"
            for name, cause in self.unreadable.items()
            if name.startswith(beginnings or "")
        ]

    def lesson_problems(self) -> list[str]:
        if not self.broken_lessons:
            return self.problems(log.FILE)
        others = f", like {len(self.broken_lessons) - 1:,} more" if len(self.broken_lessons) > 1 else ""
        return [
            f"{self._shown(log.FILE)}, line {self.broken_lessons[0]} is left out{others}. "
            'Write a lesson as {"text": "…"}, on one line.'
        ]

    def _shown(self, name: str) -> str:
        """The file's path in the home."""
        return storable(f"memory/{self.folder.path.name}/{name}" if self.folder.bank else f"memory/{name}")


def as_warnings(problems: Iterable[str]) -> list[str]:
    """Problems with files, as paragraphs for a chat."""
    return [f"⚠️ {literal(problem)}" for problem in islice(problems, _MOST_WARNINGS)]


@dataclass(frozen=True, slots=True)
class MemoryAccess:
    """What one conversation may read."""

    asker: Asker
    workspace: str
    folders: Sequence[MemoryFolder]
    """The nearest first."""

    @property
    def banks(self) -> list[Bank]:
        return [folder.bank for folder in self.folders if folder.bank]


class MemoryFolders:
    def __init__(self, banks: Banks, sessions: Sessions, home: Home, settings: Settings, clock: Clock) -> None:
        self._sessions = sessions
        self._settings = settings
        self._clock = clock
        self._banks = banks
        self.everywhere = MemoryFolder(home.banks)
        self._lessons = files.ParsedFiles(lambda path, text: (log.parse(path, text), log.broken_lines(text)))
        self._days = files.ParsedFiles(history.Day.parse)
        self._notes = files.ParsedFiles(lambda path, text: entries.outline(text))
        self._skills = files.ParsedFiles(skill_format.parse)
        self._writing = asyncio.Lock()
        self._has_banks = False

    def today(self) -> date:
        return self._clock.now().astimezone(self._settings.zone).date()

    def of(self, bank: Bank) -> MemoryFolder:
        return MemoryFolder(self._banks.folder(bank), bank)

    async def named(self, name: str) -> MemoryFolder:
        return self.everywhere if name == EVERYWHERE else self.of(await self._banks.named(name))

    async def access_for(self, asker: Asker, workspace: str) -> MemoryAccess:
        """Makes no bank in a hub that has none."""
        self._has_banks = self._has_banks or await Bank.exists()
        banks = await self._banks.readable(asker, workspace) if self._has_banks else []
        return MemoryAccess(asker, workspace, [*map(self.of, banks), self.everywhere])

    async def access_in_chat(self, asker: Asker) -> MemoryAccess:
        return await self.access_for(asker, await self._sessions.workspace_at(asker.address))

    async def read(self, folders: Sequence[MemoryFolder]) -> list[FolderContents]:
        return await asyncio.to_thread(lambda: [self._read(folder) for folder in folders])

    async def change(self, work: Callable[[], T]) -> T:
        """Every write goes through here, one at a time and off the event loop."""
        return await asyncio.shield(self._change(work))

    async def _change(self, work: Callable[[], T]) -> T:
        async with self._writing:
            try:
                return await asyncio.to_thread(work)
            except OSError as error:
                raise NightdeskError(
                    f"A file of the memory could not be changed: {error.strerror}. Check the disk and its permissions."
                ) from error

    def _read(self, folder: MemoryFolder) -> FolderContents:
        directory = folder.path
        if not directory.is_dir():
            return FolderContents(folder)
        days = history.days_in(directory)
        line_days = self._settings.memory.history.line_days
        recent = [path for day, path in days if (self.today() - day).days <= line_days]
        problems: dict[Path, str] = {}
        lessons, broken_lessons = self._lessons.get(directory / log.FILE, problems) or ((), ())
        notes = {
            name: self._notes.get(directory / name, problems) or ()
            for name in (*entries.LASTING_NOTES, entries.BRIEFING)
        }
        read_days = [day for path in recent if (day := self._days.get(path, problems))]
        skills = [skill for path in storage.files_in(directory) if (skill := self._skills.get(path, problems))]
        unreadable = {path.relative_to(directory).as_posix(): cause for path, cause in problems.items()}
        return FolderContents(folder, lessons, notes, read_days, skills, unreadable, broken_lessons)
