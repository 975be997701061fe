"""`!skills`, and the agent's tools for skills."""

from pydantic import Field

from hub.core.commands import Command, Topic
from hub.core.markup import beginning, code_block, code_span, counted, literal, shorten
from hub.core.turns import Asker
from hub.engine.engine import Engine
from hub.engine.mcp.registry import Tool
from hub.engine.turns.run import TurnRun
from hub.features.memory.folders import MemoryFolders, as_warnings
from hub.features.memory.models import ProposalKind
from hub.features.memory.proposals import Proposals
from hub.features.memory.search.banks import Banks
from hub.features.memory.skills.folders import FOLDER
from hub.features.memory.skills.format import LONGEST_BODY, SkillDraft
from hub.features.memory.skills.library import Skills, offered
from hub.features.memory.trust import reader, writer
from hub.settings.fields import Table

_LISTED = 100


class WantedSkill(Table):
    name: str = Field("", description="Empty lists the skills.")
    file: str = Field("", description="One of the skill's other files, in place of its instructions.")


class SkillChat:
    def __init__(self, shelves: MemoryFolders, banks: Banks, skills: Skills, proposals: Proposals) -> None:
        self._shelves = shelves
        self._banks = banks
        self._skills = skills
        self._proposals = proposals

    def register(self, engine: Engine) -> None:
        engine.commands.add(
            Command("skills", "List the skills, or show one", self._command, "[NAME]"), topic=Topic.MEMORY
        )
        engine.tools.add(
            Tool("skill", "Read a skill: the team's way of doing a kind of work.", WantedSkill, self._read)
        )
        description = "Write down work that recurs as a skill. It counts once a person accepts it."
        engine.tools.add(Tool("propose_skill", description, SkillDraft, self._propose))

    async def _command(self, asker: Asker, name: str) -> str:
        reach = await self._shelves.reach_in_chat(asker)
        if name and name.lower() != "list":
            _, skill = await self._skills.find(reach.shelves, name)
            body = code_block(beginning(skill.body, LONGEST_BODY))
            return f"{code_span(skill.name)}: {literal(skill.description)}\n\n{body}"
        await self._proposals.show_waiting(reach, ProposalKind.SKILL)
        contents = await self._shelves.read(reach.shelves)
        warnings = as_warnings(problem for each in contents for problem in each.problems(FOLDER))
        lines = [
            f"- {code_span(skill.name)}: {literal(shorten(skill.description, 200))}"
            + (f" ({counted(skill.uses, 'use')})" if skill.generated else "")
            for _, skill in offered(contents)[:_LISTED]
        ]
        listing = "\n\n".join(["\n".join(lines), *warnings]).strip()
        return listing or "There are no skills yet. Ask the agent to propose one for work that recurs."

    async def _read(self, run: TurnRun, wanted: WantedSkill) -> str:
        shelves = (await self._shelves.reach(reader(run.turn), run.workspace)).shelves
        if not wanted.name:
            skills = offered(await self._shelves.read(shelves))[:_LISTED]
            return "\n".join(f"{skill.name}: {skill.description}" for _, skill in skills) or "There are no skills."
        shelf, skill = await self._skills.find(shelves, wanted.name)
        if wanted.file:
            return await self._skills.companion(shelf, skill, wanted.file)
        return await self._skills.use(shelf, skill)

    async def _propose(self, run: TurnRun, draft: SkillDraft) -> str:
        bank = await self._banks.writable(writer(run.turn), run.workspace)
        content = self._skills.masked(draft, draft.replaces).model_dump()
        origin = f"the session {run.session.id}"
        await self._proposals.make(bank, run.workspace, ProposalKind.SKILL, content, origin, run.turn.address)
        return "Proposed. It counts once a person accepts it."
