"""`!skills`, and the agent's tools for skills."""

from typing import Any

from pydantic import Field

from hub.core.commands import Command
from hub.core.markup import beginning, code_block, code_span, counted, literal, shorten
from hub.core.turns import Asker
from hub.engine.mcp.registry import Tool
from hub.engine.turns.run import TurnRun
from hub.features.memory.folders import MemoryFolders, as_warnings
from hub.features.memory.models import ProposalKind
from hub.features.memory.proposals import Proposals
from hub.features.memory.search.banks import Banks
from hub.features.memory.skills.format import LONGEST_BODY, Skill, SkillDraft
from hub.features.memory.skills.service import Skills, available_skills
from hub.features.memory.skills.storage import FOLDER
from hub.features.memory.trust import as_reader, as_writer
from hub.settings.fields import Table

_LISTED = 100


class SkillArguments(Table):
    """The arguments of the `skill` tool."""

    name: str = Field("", description="Empty lists the skills.")
    file: str = Field("", description="One of the skill's other files, in place of its instructions.")


class SkillChat:
    """Handles the chat command and the agent's tools that list, read and propose skills."""

    def __init__(self, folders: MemoryFolders, banks: Banks, skills: Skills, proposals: Proposals) -> None:
        self._folders = folders
        self._banks = banks
        self._skills = skills
        self._proposals = proposals

    def commands(self) -> list[Command]:
        return [Command("skills", "List the skills, or show one", self._command, "[NAME]")]

    def tools(self) -> list[Tool[Any]]:
        propose = "Write down work that recurs as a skill. It counts once a person accepts it."
        return [
            Tool("skill", "Read a skill: the team's way of doing a kind of work.", SkillArguments, self._read),
            Tool("propose_skill", propose, SkillDraft, self._propose),
        ]

    async def _command(self, asker: Asker, name: str) -> str:
        access = await self._folders.access_in_chat(asker)
        if name and name.lower() != "list":
            _, skill = await self._skills.find(access.folders, name)
            body = code_block(beginning(skill.body, LONGEST_BODY))
            return f"{code_span(skill.name)}: {literal(skill.description)}\n\n{body}"
        await self._proposals.show_waiting(access, ProposalKind.SKILL)
        contents = await self._folders.read(access.folders)
        warnings = as_warnings(problem for each in contents for problem in each.problems(FOLDER))
        lines = [_listing_line(skill) for _, skill in available_skills(contents)[:_LISTED]]
        listing = "\n\n".join(["\n".join(lines), *warnings]).strip()
        return listing or "There are no skills yet. Ask the agent to propose one for work that recurs."

    async def _read(self, run: TurnRun, arguments: SkillArguments) -> str:
        folders = (await self._folders.access_for(as_reader(run.turn), run.workspace)).folders
        if not arguments.name:
            skills = available_skills(await self._folders.read(folders))[:_LISTED]
            return "\n".join(f"{skill.name}: {skill.description}" for _, skill in skills) or "There are no skills."
        folder, skill = await self._skills.find(folders, arguments.name)
        if arguments.file:
            return await self._skills.companion(folder, skill, arguments.file)
        return await self._skills.use(folder, skill)

    async def _propose(self, run: TurnRun, draft: SkillDraft) -> str:
        bank = await self._banks.writable(as_writer(run.turn), run.workspace)
        content = self._skills.masked(draft, draft.replaces).model_dump()
        origin = f"the session {run.session.id}"
        await self._proposals.make(bank, run.workspace, ProposalKind.SKILL, content, origin, run.turn.address)
        return "Proposed. It counts once a person accepts it."


def _listing_line(skill: Skill) -> str:
    line = f"- {code_span(skill.name)}: {literal(shorten(skill.description, 200))}"
    if skill.generated:
        line += f" ({counted(skill.uses, 'use')})"
    return line
