"""The folders that hold notes, lessons and skills: one for each bank, and one for the whole hub."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TypeVar

from hub.core.errors import NightdeskError
from hub.core.turns import Asker
from hub.memory import files
from hub.memory.lessons import log
from hub.memory.notes import entries, history
from hub.memory.skills import folders
from hub.memory.skills import format as skill_format
from hub.recall.banks import Banks
from hub.road import Road
from hub.store.models import Bank

T = TypeVar("T")

EVERYWHERE = "*"
"""In place of a bank's name: the hub's own shelf."""


@dataclass(frozen=True, slots=True)
class Shelf:
    folder: Path
    bank: Bank | None = None

    @property
    def name(self) -> str:
        return self.bank.name if self.bank else EVERYWHERE


@dataclass(frozen=True, slots=True)
class Contents:
    shelf: Shelf
    lessons: Sequence[log.Lesson] = ()
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    days: Sequence[history.Day] = ()
    skills: Sequence[skill_format.Skill] = ()


@dataclass(frozen=True, slots=True)
class Reach:
    """What one conversation may read."""

    asker: Asker
    workspace: str
    shelves: Sequence[Shelf]
    """The nearest first."""

    @property
    def banks(self) -> list[Bank]:
        return [shelf.bank for shelf in self.shelves if shelf.bank]


class Shelves:
    def __init__(self, road: Road, banks: Banks) -> None:
        self._road, self._banks = road, banks
        self.everywhere = Shelf(road.home.banks)
        self._lessons, self._days = files.Parsed(log.parse), files.Parsed(history.Day.parse)
        self._notes = files.Parsed(lambda path, text: entries.outline(text))
        self._skills = files.Parsed(skill_format.parse)
        self._writing = asyncio.Lock()
        self._has_banks = False

    def today(self) -> date:
        return self._road.clock.now().astimezone(self._road.settings.zone).date()

    def of(self, bank: Bank) -> Shelf:
        return Shelf(self._banks.folder(bank), bank)

    async def named(self, name: str) -> Shelf:
        return self.everywhere if name == EVERYWHERE else self.of(await self._banks.named(name))

    async def reach(self, asker: Asker, workspace: str) -> Reach:
        """Makes no bank in a hub that has none."""
        self._has_banks = self._has_banks or await Bank.exists()
        banks = await self._banks.readable(asker, workspace) if self._has_banks else []
        return Reach(asker, workspace, [*map(self.of, banks), self.everywhere])

    async def reach_in_chat(self, asker: Asker) -> Reach:
        return await self.reach(asker, await self._road.sessions.workspace_at(asker.address))

    async def read(self, shelves: Sequence[Shelf]) -> list[Contents]:
        return await asyncio.to_thread(lambda: [self._read(shelf) for shelf in shelves])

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

    def _read(self, shelf: Shelf) -> Contents:
        folder = shelf.folder
        if not folder.is_dir():
            return Contents(shelf)
        days = history.days_in(folder)
        line_days = self._road.settings.memory.history.line_days
        recent = (self._days.get(path) for day, path in days if (self.today() - day).days <= line_days)
        return Contents(
            shelf,
            self._lessons.get(folder / log.FILE) or (),
            {name: self._notes.get(folder / name) or () for name in (*entries.STANDING, entries.BRIEFING)},
            list(filter(None, recent)),
            list(filter(None, map(self._skills.get, folders.files_in(folder)))),
        )
