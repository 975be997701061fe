"""Finding, reading and installing skills."""

import asyncio
from collections.abc import Sequence

from hub.core.errors import InputError
from hub.core.markup import beginning, code_span, storable
from hub.core.redaction import Redactor
from hub.engine.http.routing import NotFound
from hub.features.memory import files
from hub.features.memory.folders import FolderContents, MemoryFolder, MemoryFolders
from hub.features.memory.skills import storage
from hub.features.memory.skills.format import LONGEST_BODY, LONGEST_DESCRIPTION, Skill, SkillDraft, SkillText
from hub.features.memory.text import clean_line

LONGEST_READ = 100_000


def available_skills(contents: Sequence[FolderContents]) -> list[tuple[MemoryFolder, Skill]]:
    """Returns the skills, most used first. Of two with one name, that of the more specific folder counts."""
    named = {skill.name: (each.folder, skill) for each in reversed(contents) for skill in each.skills}
    return sorted(named.values(), key=lambda pair: (-pair[1].uses, pair[1].name))


class Skills:
    """Finds, reads and installs the skills in memory folders."""

    def __init__(self, folders: MemoryFolders, redactor: Redactor) -> None:
        self._folders = folders
        self._redactor = redactor

    def masked(self, text: SkillText, replaces: Sequence[str] = ()) -> SkillDraft:
        """Returns the text as a draft with its secrets masked. A name that holds a secret is refused."""
        if self._redactor.mask(text.name) != text.name:
            raise InputError("The skill's name holds a secret. Choose another.")
        description = clean_line(text.description, self._redactor, LONGEST_DESCRIPTION, "A description")
        body = self._redactor.mask(storable(text.body)).strip() or description
        return SkillDraft(
            name=text.name,
            description=description[:LONGEST_DESCRIPTION],
            body=body[:LONGEST_BODY],
            replaces=[*replaces],
        )

    async def find(self, folders: Sequence[MemoryFolder], name: str) -> tuple[MemoryFolder, Skill]:
        contents = await self._folders.read(folders)
        for folder, skill in available_skills(contents):
            if skill.name == name:
                return folder, skill
        if problems := [problem for each in contents for problem in each.problems(f"{storage.FOLDER}/{name}/")]:
            raise InputError(problems[0])
        raise NotFound(f"There is no skill {code_span(beginning(name, 80))}. `!skills` lists them.")

    async def use(self, folder: MemoryFolder, skill: Skill) -> str:
        """Counts a use of the skill, and returns its instructions with a list of its other files."""
        await self._folders.change(lambda: storage.count_use(folder.path, skill.name, self._folders.today()))
        others = await asyncio.to_thread(storage.companions, folder.path, skill.name)
        listing = f"\n\nIts other files, which you can ask for with `file`: {', '.join(others)}" if others else ""
        return storable(_clipped(skill.body) + listing)

    async def companion(self, folder: MemoryFolder, skill: Skill, name: str) -> str:
        """Returns the text of one of the skill's other files."""
        others = await asyncio.to_thread(storage.companions, folder.path, skill.name)
        if name not in others:
            raise NotFound(f"The skill has no such file. It has: {', '.join(others) or 'none'}.")
        return storable(_clipped(await asyncio.to_thread(files.read, others[name])))

    async def install(self, folder: MemoryFolder, draft: SkillDraft, origin: str) -> str:
        return await self._folders.change(lambda: storage.install(folder.path, draft, origin, self._folders.today()))


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_READ else f"{text[:LONGEST_READ]}\n(Cut at {LONGEST_READ:,} characters.)"
