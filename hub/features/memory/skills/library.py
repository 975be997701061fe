"""Finding, reading and installing skills."""

import asyncio
from collections.abc import Sequence

from hub.core.errors import InputError
from hub.core.markup import beginning, code_span, storable
from hub.core.redaction import Redactor
from hub.engine.http.routing import NotFound
from hub.features.memory import files
from hub.features.memory.folders import Contents, MemoryFolders, Shelf
from hub.features.memory.skills import folders
from hub.features.memory.skills.format import LONGEST_BODY, LONGEST_DESCRIPTION, Skill, SkillDraft, SkillText
from hub.features.memory.wording import cleaned

LONGEST_READ = 100_000


def offered(contents: Sequence[Contents]) -> list[tuple[Shelf, Skill]]:
    """The most used first. Of two with one name, the nearer shelf's."""
    named = {skill.name: (each.shelf, skill) for each in reversed(contents) for skill in each.skills}
    return sorted(named.values(), key=lambda pair: (-pair[1].uses, pair[1].name))


class Skills:
    def __init__(self, shelves: MemoryFolders, redactor: Redactor) -> None:
        self._shelves = shelves
        self._redactor = redactor

    def masked(self, text: SkillText, replaces: Sequence[str] = ()) -> SkillDraft:
        if self._redactor.mask(text.name) != text.name:
            raise InputError("The skill's name holds a secret. Choose another.")
        description = cleaned(text.description, self._redactor, LONGEST_DESCRIPTION, "A description")
        body = self._redactor.mask(storable(text.body)).strip() or description
        return SkillDraft(
            name=text.name,
            description=description[:LONGEST_DESCRIPTION],
            body=body[:LONGEST_BODY],
            replaces=[*replaces],
        )

    async def find(self, shelves: Sequence[Shelf], name: str) -> tuple[Shelf, Skill]:
        contents = await self._shelves.read(shelves)
        for shelf, skill in offered(contents):
            if skill.name == name:
                return shelf, skill
        if problems := [problem for each in contents for problem in each.problems(f"{folders.FOLDER}/{name}/")]:
            raise InputError(problems[0])
        raise NotFound(f"There is no skill {code_span(beginning(name, 80))}. `!skills` lists them.")

    async def use(self, shelf: Shelf, skill: Skill) -> str:
        await self._shelves.change(lambda: folders.count_use(shelf.folder, skill.name, self._shelves.today()))
        others = await asyncio.to_thread(folders.companions, shelf.folder, skill.name)
        listing = f"\n\nIts other files, which you can ask for with `file`: {', '.join(others)}" if others else ""
        return storable(_clipped(skill.body) + listing)

    async def companion(self, shelf: Shelf, skill: Skill, name: str) -> str:
        others = await asyncio.to_thread(folders.companions, shelf.folder, skill.name)
        if name not in others:
            raise NotFound(f"The skill has no such file. It has: {', '.join(others) or 'none'}.")
        return storable(_clipped(await asyncio.to_thread(files.read, others[name])))

    async def install(self, shelf: Shelf, draft: SkillDraft, origin: str) -> str:
        return await self._shelves.change(lambda: folders.install(shelf.folder, draft, origin, self._shelves.today()))


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_READ else f"{text[:LONGEST_READ]}\n(Cut at {LONGEST_READ:,} characters.)"
