"""Teaching and retiring lessons."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from hub.core.markup import beginning, code_span
from hub.engine.engine import Engine
from hub.engine.http.routing import NotFound
from hub.features.memory import files
from hub.features.memory.episodes import Recorder
from hub.features.memory.folders import Contents, MemoryFolders, Shelf
from hub.features.memory.lessons import log
from hub.features.memory.lessons.log import LONGEST_LESSON, Lesson
from hub.features.memory.search.memories import Memories
from hub.features.memory.search.models import Memory
from hub.features.memory.wording import cleaned, identity, telling_words, words
from hub.store.transactions import atomic

_RESTATEMENTS = 3
_RESTATES = 0.8
_RESEMBLES = 0.6
"""Shares of words in common."""


@dataclass(frozen=True, slots=True)
class Taught:
    lesson: Lesson
    is_repeat: bool
    retired: Sequence[Lesson]
    similar: Sequence[Lesson]
    """They still apply."""


def in_force(contents: Sequence[Contents], workspace: str) -> list[tuple[Shelf, Lesson]]:
    """Oldest first."""
    found = [(each.shelf, lesson) for each in contents for lesson in each.lessons]
    applying = {lesson.id: (shelf, lesson) for shelf, lesson in found if lesson.workspace in ("", workspace)}
    return sorted(applying.values(), key=lambda pair: pair[1].at)


class Lessons:
    def __init__(self, engine: Engine, shelves: MemoryFolders, memories: Memories, recorder: Recorder) -> None:
        self._redactor = engine.redactor
        self._clock = engine.clock
        self._shelves = shelves
        self._memories = memories
        self._recorder = recorder

    def word(self, text: str, by: str = "", source: str = "", workspace: str = "") -> Lesson:
        text = cleaned(text, self._redactor, LONGEST_LESSON, "A lesson")
        return Lesson(identity(text), text, by, self._clock.now().isoformat(timespec="seconds"), source, workspace)

    async def teach(self, shelf: Shelf, lesson: Lesson, replaces: str = "", among: Sequence[Shelf] = ()) -> Taught:
        """`replaces` is the id or the text of a lesson on this shelf or on the others. Nothing else retires one."""
        contents = await self._shelves.read([shelf, *(each for each in among if each != shelf)])
        known = [(each.shelf, old) for each in contents for old in each.lessons]
        replaced = [(at, old) for at, old in known if old.id in ids_for(replaces) and old.id != lesson.id]
        is_replay = any(old.id == lesson.id and old.source == lesson.source for old in contents[0].lessons)
        if replaces and not replaced and not is_replay and lesson.id not in ids_for(replaces):
            raise NotFound(f"There is no lesson {code_span(beginning(replaces, 80))} to replace. `!lesson` lists them.")
        is_new = await self._shelves.change(lambda: _add(shelf, lesson))
        for at, old in replaced:
            await self._retire_restatements(old, lesson, [each.shelf for each in contents])
            await self.retire(at, old)
        retired = [old for _, old in replaced]
        similar = [old for _, old in known if old.id != lesson.id and old not in retired and _resembles(old, lesson)]
        return Taught(lesson, not is_new, retired, similar[-3:])

    async def retire(self, shelf: Shelf, lesson: Lesson) -> None:
        record = {"retires": lesson.id, "workspace": lesson.workspace, "at": self._clock.now().isoformat()}
        await self._shelves.change(lambda: log.append(shelf.folder / log.FILE, record))

    async def _retire_restatements(self, old: Lesson, new: Lesson, shelves: Sequence[Shelf]) -> None:
        await self._recorder.catch_up()
        hits = await self._memories.search([shelf.bank for shelf in shelves if shelf.bank], old.text, 20)
        await self._supersede([hit.memory for hit in hits if _restates(hit.memory, old, new)], new)

    @atomic
    async def _supersede(self, memories: Sequence[Memory], new: Lesson) -> None:
        for memory in memories[:_RESTATEMENTS]:
            await self._memories.supersede(memory.id, f"lesson:{new.id}")


def ids_for(reference: str) -> tuple[str, ...]:
    return (reference.strip("`() ").lower(), identity(reference)) if reference else ()


def _add(shelf: Shelf, lesson: Lesson) -> bool:
    path = shelf.folder / log.FILE
    if any((old.id, old.workspace) == (lesson.id, lesson.workspace) for old in log.parse(path, files.read(path))):
        return False
    log.append(path, asdict(lesson))
    return True


def _resembles(old: Lesson, new: Lesson) -> bool:
    one = telling_words(old.text)
    other = telling_words(new.text)
    return len(one & other) > _RESEMBLES * max(len(one), len(other))


def _restates(memory: Memory, old: Lesson, new: Lesson) -> bool:
    """It has the old lesson's words, above all those that the new one dropped, and not those that it added."""
    said = words(memory.text)
    was = telling_words(old.text)
    now = telling_words(new.text)
    is_old = len(was & said) >= _RESTATES * len(was) and was - now <= said
    return not memory.key and is_old and not (now - was and now - was <= said)
