"""Takes something out of every place where memory holds it."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from tortoise.queryset import QuerySet

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.turns import Asker, Role
from hub.engine.http.routing import NotFound
from hub.features.memory import files
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.episodes import ASKED, EpisodeRecorder, digests
from hub.features.memory.folders import MemoryFolder, MemoryFolders
from hub.features.memory.lessons import log as lessons
from hub.features.memory.models import Forgetting, Pass, Proposal, ProposalState
from hub.features.memory.notes import entries, history
from hub.features.memory.notes.edits import NoteEdit
from hub.features.memory.search.memories import Memories
from hub.features.memory.search.models import Memory
from hub.features.memory.skills import storage as skills
from hub.features.memory.skills.format import FILE as SKILL_FILE
from hub.features.memory.text import contains_words, fingerprint, significant_words, words
from hub.store.transactions import atomic

MOST_WITHOUT_ALL = 20
"""More matches than this are taken for a mistake, unless the person wrote `--all`."""
LONGEST_REQUEST = 2_000
_PAGE = 500


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    """What a person wants forgotten: some words, or the whole text of the entry whose id they gave."""

    text: str
    by_id: bool = False

    def matcher(self) -> Callable[[str], bool]:
        """Returns a test for entries. An id matches exact copies, and words match whatever contains them all."""
        if self.by_id:
            same = fingerprint(self.text)
            return lambda text: fingerprint(text) == same
        return partial(contains_words, wanted=significant_words(self.text))


@dataclass(frozen=True, slots=True)
class ForgetResult:
    """How much was erased."""

    memories: int
    lines: int
    """The number of lines that were removed from notes, lessons and generated skills."""
    kept_skills: Sequence[str]
    """These skills match too, but a person wrote them, so they are left for that person to edit."""


class Forgetter:
    """Erases entries from the memories, the files, the records of passes and the proposals."""

    def __init__(
        self, folders: MemoryFolders, memories: Memories, recorder: EpisodeRecorder, passes: Passes, clock: Clock
    ) -> None:
        self._clock = clock
        self._folders = folders
        self._memories = memories
        self._recorder = recorder
        self._passes = passes

    async def forget(
        self,
        folders: Sequence[MemoryFolder],
        what: str,
        turn: int | None = None,
        most: int | None = None,
        asker: Asker | None = None,
    ) -> ForgetResult:
        """Erases what matches `what`: a memory's `#ID`, a lesson's id, or words that an entry must all contain.

        `turn` is the turn that asked for it. If more than `most` entries match, nothing is erased.
        """
        if not what.strip() or len(what) > LONGEST_REQUEST:
            raise InputError(
                f"Say what to forget, in up to {LONGEST_REQUEST:,} characters: some of its words, or its id."
            )
        await self._recorder.catch_up()
        banks = [folder.bank.id for folder in folders if folder.bank]
        contents = await self._folders.read(folders)
        known_lessons = [lesson for each in contents for lesson in each.lessons]
        request, named = await _resolve(what.strip(), banks, known_lessons)
        unwanted = request.matcher()
        hub_wide = [folder for folder in folders if not folder.bank]
        hub_wide_changes = await asyncio.to_thread(_file_changes, hub_wide, request)
        if asker and hub_wide_changes:
            asker.require(Role.APPROVER)
        # A turn that is recorded after the search and before the erasure would be caught by neither.
        async with self._passes.paused(), self._recorder.recording:
            ids = {*named, *await _matching(banks, unwanted)}
            changes = await asyncio.to_thread(_file_changes, folders, request)
            lines = sum(change.lines for change in changes)
            if most and len(ids) + lines > most:
                raise InputError(
                    f"That matches {len(ids) + lines:,} entries, so nothing was forgotten. "
                    "Use more of its words, or `!forget --all WORDS`."
                )
            await self._folders.change(lambda: _rewrite(changes))
            await self._erase(banks, ids, request, turn)
        hand_written = [skill for each in contents for skill in each.skills if not skill.generated]
        kept = [skill.name for skill in hand_written if unwanted(skill.description + skill.body)]
        return ForgetResult(len(ids), lines, kept)

    async def delete(self, folder: MemoryFolder, memory_id: int) -> ForgetResult:
        """Erases one memory, and nothing that resembles it. A fact's earlier values are erased with it."""
        if not folder.bank or not await Memory.exists(id=memory_id, bank_id=folder.bank.id):
            raise NotFound("This bank has no such memory. It may have been forgotten.")
        # A pass that has read the memory could write it down again.
        async with self._passes.paused():
            return ForgetResult(await self._memories.forget([memory_id]), 0, ())

    @atomic
    async def _erase(self, banks: Sequence[int], ids: set[int], request: ForgetRequest, turn: int | None) -> None:
        """Erases from the database, and notes the words so that running sessions do not record them again."""
        unwanted = request.matcher()
        await self._memories.forget(await _with_related(banks, ids))
        for row in await Pass.filter(bank_id__in=banks):
            edits = [asdict(NoteEdit(**edit).scrubbed(unwanted)) for edit in row.edits]
            if edits != row.edits:
                await Pass.filter(id=row.id).update(edits=edits)
        for proposal in await Proposal.filter(bank_id__in=banks):
            values = [*map(str, proposal.content.values())]
            if unwanted(" ".join(values)) or any(map(unwanted, values)):
                # The row stays, so that the same thing is not proposed again.
                await Proposal.filter(id=proposal.id).update(content={}, state=ProposalState.DISMISSED, address=None)
        if wanted := sorted(digests(significant_words(request.text))):
            now = self._clock.now()
            await Forgetting.bulk_create([Forgetting(bank=bank, words=wanted, turn=turn, at=now) for bank in banks])


async def _resolve(what: str, banks: Sequence[int], known: Sequence[lessons.Lesson]) -> tuple[ForgetRequest, list[int]]:
    """Interprets what the person wrote. Also returns the id of the memory that it names, if it names one."""
    if number := re.fullmatch(r"`?#([0-9]{1,18})`?", what):
        if not (memory := await Memory.get_or_none(id=int(number[1]), bank_id__in=banks)):
            raise NotFound(f"There is no memory #{number[1]} here. `!recall WORDS` shows the ids.")
        return ForgetRequest(memory.wording, by_id=True), [memory.id]
    ids = (what.strip("`"), fingerprint(what))
    for lesson in known:
        if lesson.id in ids:
            return ForgetRequest(lesson.text, by_id=True), []
    if not words(what):
        raise InputError("That has no words to look for. Give some of the entry's words, or its id.")
    return ForgetRequest(what), []


async def _matching(banks: Sequence[int], unwanted: Callable[[str], bool]) -> list[int]:
    """Returns the ids of the unwanted memories. It reads every row, because the indexes lack the superseded ones."""

    def matches_in(page: Sequence[tuple[int, str, str, int]]) -> list[int]:
        matches = []
        for memory_id, key, text, bank in page:
            if bank in banks and unwanted(f"{key}: {text}" if key else text):
                matches.append(memory_id)
        return matches

    found: list[int] = []
    last_id = 0
    while True:
        rows = Memory.filter(id__gt=last_id).order_by("id").limit(_PAGE)
        page = await rows.values_list("id", "key", "text", "bank_id")
        if not page:
            return found
        found += await asyncio.to_thread(matches_in, page)
        last_id = page[-1][0]


async def _with_related(banks: Sequence[int], ids: set[int]) -> set[int]:
    """Adds to the ids the answers to those messages, what was derived from them, and all that these had replaced."""
    rows = Memory.filter(bank_id__in=banks)
    messages = rows.filter(id__in=list(ids), ref__startswith=ASKED)
    sources = [source for (source,) in await messages.values_list("source")]
    new = ids | await _ids_of(rows.filter(source__in=sources))
    found: set[int] = set()
    while new:
        found |= new
        replaced = rows.filter(superseded_by__in=[f"memory:{memory_id}" for memory_id in new])
        new = await _ids_of(replaced) - found
    return found


async def _ids_of(rows: QuerySet[Memory]) -> set[int]:
    return {memory_id for (memory_id,) in await rows.values_list("id")}


@dataclass(frozen=True, slots=True)
class _FileChange:
    """The removal of some lines from one file."""

    path: Path
    lines: int
    apply: Callable[[str], str]


def _file_changes(folders: Sequence[MemoryFolder], request: ForgetRequest) -> list[_FileChange]:
    """Returns a change for each file that contains what is to be forgotten. It writes nothing."""
    unwanted = request.matcher()
    filters: dict[Path, Callable[[str], str]] = {}
    for folder in folders:
        notes = [folder.path / name for name in (*entries.LASTING_NOTES, entries.BRIEFING)]
        notes += [path for _, path in history.days_in(folder.path)]
        for path in notes:
            filters[path] = partial(entries.without, unwanted=unwanted)
        filters[folder.path / lessons.FILE] = partial(lessons.without, unwanted=unwanted)
        for path in (*skills.files_in(folder.path), *skills.archived_in(folder.path)):
            filters[path] = partial(skills.without, path, unwanted=unwanted)
    changes = []
    for path, apply in filters.items():
        before = files.read(path)
        after = apply(before)
        if after != before:
            changes.append(_FileChange(path, _lines_lost(path, before, after), apply))
    return changes


def _lines_lost(path: Path, before: str, after: str) -> int:
    """Counts the lines that a change removes. A skill counts as one, however many it loses."""
    return 1 if path.name == SKILL_FILE else max(1, before.count("\n") - after.count("\n"))


def _rewrite(changes: Sequence[_FileChange]) -> None:
    for change in changes:
        files.edit(change.path, change.apply)
        if change.path.name == SKILL_FILE and not change.path.exists():
            skills.erase(change.path)
