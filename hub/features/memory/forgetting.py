"""Takes something out of every place where memory holds it."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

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
"""More matches than this are taken for a slip, unless the person says that all are meant."""
LONGEST_REQUEST = 2_000
_PAGE = 500


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    text: str
    by_id: bool = False

    def matcher(self) -> Callable[[str], bool]:
        """An id names one entry and its exact copies. Words name every entry that holds them all."""
        if self.by_id:
            same = fingerprint(self.text)
            return lambda text: fingerprint(text) == same
        return partial(contains_words, wanted=significant_words(self.text))


@dataclass(frozen=True, slots=True)
class ForgetResult:
    memories: int
    lines: int
    """Of notes, lessons and generated skills."""
    kept_skills: Sequence[str]
    """A person wrote them, so they are left for that person to edit."""


class Forgetter:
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
        """`what` is `#ID` of a memory, a lesson's id, or words that an entry must all hold."""
        if not what.strip() or len(what) > LONGEST_REQUEST:
            raise InputError(
                f"Say what to forget, in up to {LONGEST_REQUEST:,} characters: some of its words, or its id."
            )
        await self._recorder.catch_up()
        banks = [folder.bank.id for folder in folders if folder.bank]
        contents = await self._folders.read(folders)
        request, named = await _resolve(what.strip(), banks, [lesson for each in contents for lesson in each.lessons])
        unwanted = request.matcher()
        everywhere = [folder for folder in folders if not folder.bank]
        is_global = await asyncio.to_thread(lambda: any(count for _, count, _ in _file_changes(everywhere, request)))
        if asker and is_global:
            asker.require(Role.APPROVER)
        # A turn that is recorded after the search and before the erasure would be caught by neither.
        async with self._passes.paused(), self._recorder.recording:
            ids = {*named, *await _matching(banks, unwanted)}
            plan = await asyncio.to_thread(lambda: list(_file_changes(folders, request)))
            lines = sum(count for _, count, _ in plan)
            if most and len(ids) + lines > most:
                raise InputError(
                    f"That matches {len(ids) + lines:,} entries, so nothing was forgotten. "
                    "Use more of its words, or `!forget --all WORDS`."
                )
            await self._folders.change(lambda: _rewrite(plan))
            await self._erase(banks, ids, request, turn)
        kept = [
            s.name for each in contents for s in each.skills if not s.generated and unwanted(s.description + s.body)
        ]
        return ForgetResult(len(ids), lines, kept)

    async def delete(self, folder: MemoryFolder, memory_id: int) -> ForgetResult:
        """Erases one memory, and nothing that resembles it. A fact takes its earlier values along."""
        if not folder.bank or not await Memory.exists(id=memory_id, bank_id=folder.bank.id):
            raise NotFound("This bank has no such memory. It may have been forgotten.")
        # A pass that has read the memory could write it down again.
        async with self._passes.paused():
            return ForgetResult(await self._memories.forget([memory_id]), 0, ())

    @atomic
    async def _erase(self, banks: Sequence[int], ids: set[int], request: ForgetRequest, turn: int | None) -> None:
        unwanted = request.matcher()
        await self._memories.forget(await _with_related(banks, ids))
        for row in await Pass.filter(bank_id__in=banks):
            if (edits := [asdict(NoteEdit(**edit).scrubbed(unwanted)) for edit in row.edits]) != row.edits:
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
    if number := re.fullmatch(r"`?#([0-9]{1,18})`?", what):
        if not (memory := await Memory.get_or_none(id=int(number[1]), bank_id__in=banks)):
            raise NotFound(f"There is no memory #{number[1]} here. `!recall WORDS` shows the ids.")
        return ForgetRequest(memory.wording, by_id=True), [memory.id]
    if lesson := next((each for each in known if each.id in (what.strip("`"), fingerprint(what))), None):
        return ForgetRequest(lesson.text, by_id=True), []
    if not words(what):
        raise InputError("That has no words to look for. Give some of the entry's words, or its id.")
    return ForgetRequest(what), []


async def _matching(banks: Sequence[int], unwanted: Callable[[str], bool]) -> list[int]:
    """It reads every row, as the indexes do not hold what is superseded."""

    def among(rows: Sequence[tuple[int, str, str]]) -> list[int]:
        return [number for number, key, text in rows if unwanted(f"{key}: {text}" if key else text)]

    found: list[int] = []
    last = 0
    while (
        page := await Memory.filter(id__gt=last).order_by("id").limit(_PAGE).values_list("id", "key", "text", "bank_id")
    ):
        found += await asyncio.to_thread(among, [row[:3] for row in page if row[3] in banks])
        last = page[-1][0]
    return found


async def _with_related(banks: Sequence[int], ids: set[int]) -> set[int]:
    """With the answer to a forgotten message, what was drawn from it, and whatever these had replaced."""
    rows = Memory.filter(bank_id__in=banks)
    sources = await rows.filter(id__in=list(ids), ref__startswith=ASKED).values_list("source")
    new = ids | {number for (number,) in await rows.filter(source__in=[each for (each,) in sources]).values_list("id")}
    found: set[int] = set()
    while new := new - found:
        found |= new
        replaced = rows.filter(superseded_by__in=[f"memory:{number}" for number in new])
        new = {number for (number,) in await replaced.values_list("id")}
    return found


_FileChange = tuple[Path, int, Callable[[str], str]]


def _file_changes(folders: Sequence[MemoryFolder], request: ForgetRequest) -> Iterator[_FileChange]:
    """Each file that holds it, in how many lines, and how to take them out."""
    unwanted = request.matcher()
    for folder in folders:
        notes = [folder.path / name for name in (*entries.LASTING_NOTES, entries.BRIEFING)]
        notes += [path for _, path in history.days_in(folder.path)]
        changes = {path: partial(entries.without, unwanted=unwanted) for path in notes}
        changes[folder.path / lessons.FILE] = partial(lessons.without, unwanted=unwanted)
        for path in (*skills.files_in(folder.path), *skills.archived_in(folder.path)):
            changes[path] = partial(skills.without, path, unwanted=unwanted)
        for path, change in changes.items():
            if (after := change(before := files.read(path))) != before:
                yield path, _lines_lost(path, before, after), change


def _lines_lost(path: Path, before: str, after: str) -> int:
    """A skill counts once."""
    return 1 if path.name == SKILL_FILE else max(1, before.count("\n") - after.count("\n"))


def _rewrite(plan: Sequence[_FileChange]) -> None:
    for path, _, change in plan:
        files.edit(path, change)
        if path.name == SKILL_FILE and not path.exists():
            skills.erase(path)
