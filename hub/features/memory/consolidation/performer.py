"""A pass's turn: it asks, checks the answer, and hands its writes to the commit of the turn's result."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from hub.core.toolcalls import Decision, Ruling, ToolCheck
from hub.core.turns import TurnStatus
from hub.engine.engine import Engine
from hub.engine.policy.permissions import Permissions
from hub.engine.turns.outcome import COMPLETED, Outcome
from hub.engine.turns.run import TurnExtensions, TurnRun
from hub.features.memory.consolidation.answers import DeepAnswer, NotesAnswer, SummaryAnswer, read_answer
from hub.features.memory.consolidation.findings import FindingsWriter, check_numbers
from hub.features.memory.consolidation.material import Material, gather, read_notes
from hub.features.memory.consolidation.prompts import prompt_for
from hub.features.memory.consolidation.turns import CONSOLIDATE, is_pass
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.models import Pass, PassKind, PassStatus, ProposalKind
from hub.features.memory.notes.edits import NoteEdit
from hub.features.memory.notes.entries import BRIEFING, PREFERENCES, PROJECTS, entries
from hub.features.memory.notes.history import note_of
from hub.features.memory.proposals import Proposals
from hub.features.memory.search.memories import Memories
from hub.features.memory.skills.format import SkillDraft
from hub.features.memory.skills.library import Skills
from hub.features.memory.wording import one_line
from hub.store.models import Turn

Answer = NotesAnswer | SummaryAnswer

_SHAPES: dict[PassKind, type[Answer]] = {
    PassKind.NOTES: NotesAnswer,
    PassKind.SUMMARY: SummaryAnswer,
    PassKind.DEEP: DeepAnswer,
}


class Performer:
    def __init__(
        self, engine: Engine, shelves: MemoryFolders, memories: Memories, skills: Skills, proposals: Proposals
    ) -> None:
        self._engine = engine
        self._shelves = shelves
        self._memories = memories
        self._skills = skills
        self._proposals = proposals

    def register(self, turn_extensions: TurnExtensions, gate: Permissions) -> None:
        turn_extensions.handlers[CONSOLIDATE] = self._perform
        gate.add(_deny_tools)
        offer = turn_extensions.tools
        turn_extensions.tools = lambda session: None if is_pass(session.address) else offer(session)

    async def _perform(self, run: TurnRun) -> Outcome:
        # This also keeps the answer out of the transcript, which `!forget` does not reach.
        run.message.withhold()
        row = await Pass.get(turn=run.turn.id).select_related("bank")
        if not (material := await gather(row, self._shelves, self._engine.settings.zone)):
            return COMPLETED
        prompt = self._engine.redactor.mask(prompt_for(row.kind, material, self._shelves.today()))
        if not (outcome := await self._engine.prompter.prompt(run, prompt)).completed:
            return outcome
        answer: Answer = read_answer(run.message.text, _SHAPES[row.kind])
        drafts = []
        if isinstance(answer, DeepAnswer):
            check_numbers(answer, material.memories)
            drafts = [self._skills.masked(each, each.replaces) for each in answer.skills if len(set(each.sources)) > 1]
        now = await read_notes(self._shelves.of(row.bank), list(material.notes))
        edits = [self._masked(edit) for edit in self._edits(answer, material)]
        edits = [edit.fitted(material.notes[edit.note], now[edit.note]) for edit in edits]
        row.edits = [asdict(self._masked(edit)) for edit in edits if edit.add or edit.remove]
        run.on_commit.append(lambda: self._commit(run, row, material, answer, drafts))
        return COMPLETED

    def _edits(self, answer: Answer, material: Material) -> list[NoteEdit]:
        briefing = entries(material.notes.get(BRIEFING, ""))
        if isinstance(answer, SummaryAnswer):
            day = NoteEdit(note_of(material.day), answer.entries, [], f"{material.day}: {one_line(answer.title)}")
            # The person has been back since the briefing was written.
            return [day, NoteEdit(BRIEFING, [], briefing, "Briefing")]
        edits = [
            NoteEdit(PREFERENCES, answer.preferences.add, answer.preferences.remove, "Preferences"),
            NoteEdit(PROJECTS, answer.projects.add, answer.projects.remove, "Projects"),
        ]
        if isinstance(answer, DeepAnswer) and answer.briefing:
            dated = [f"{self._shelves.today()}: {line}" for line in answer.briefing]
            edits.append(NoteEdit(BRIEFING, dated, briefing, "Briefing"))
        return edits

    def _masked(self, edit: NoteEdit) -> NoteEdit:
        mask = self._engine.redactor.mask
        return replace(edit, add=[mask(line) for line in edit.add], title=mask(edit.title), before=mask(edit.before))

    async def _commit(
        self, run: TurnRun, row: Pass, material: Material, answer: Answer, drafts: Sequence[SkillDraft]
    ) -> None:
        if not await Turn.exists(id=run.turn.id, status=TurnStatus.COMPLETED, stopping=False):
            return
        if isinstance(answer, DeepAnswer):
            await FindingsWriter(row, material.memories, self._memories, self._engine.clock.now()).write(answer)
        for draft in drafts:
            origin = f"work that recurred (pass {row.id})"
            await self._proposals.make(
                row.bank, run.workspace, ProposalKind.SKILL, draft.model_dump(), origin, from_pass=row.id
            )
        row.status = PassStatus.WRITING
        row.read_to = material.episodes[-1].id
        await row.save()


async def _deny_tools(check: ToolCheck) -> Ruling | None:
    return Ruling(Decision.DENY, "a consolidation of memory uses no tools") if is_pass(check.asker.address) else None
