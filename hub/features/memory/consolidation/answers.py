"""What an agent may answer in a pass. Nothing is written unless all of it is valid."""

import datetime
import json
from typing import Annotated, TypeVar

from pydantic import Field, StringConstraints

from hub.core.errors import InputError
from hub.features.memory.skills.format import SkillDraft
from hub.settings.fields import Table
from hub.settings.tables import validate_table

LONGEST_ANSWER = 100_000

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Lines = Annotated[list[Line], Field(max_length=30)]
Numbers = Annotated[list[int], Field(min_length=1, max_length=50)]


class Edits(Table):
    add: Lines = []
    remove: Annotated[list[str], Field(max_length=30)] = []


class NotesAnswer(Table):
    preferences: Edits = Field(default_factory=Edits)
    projects: Edits = Field(default_factory=Edits)


class SummaryAnswer(Table):
    title: Label
    entries: Lines


class Fact(Table):
    key: Label
    value: Line
    date: datetime.date
    sources: Annotated[list[int], Field(max_length=50)] = []


class Merge(Table):
    text: Line
    sources: Annotated[Numbers, Field(min_length=2)]


class Contradiction(Table):
    between: tuple[int, int]


class RecurringWork(SkillDraft):
    sources: Annotated[list[int], Field(max_length=50)] = []


class DeepAnswer(NotesAnswer):
    facts: Annotated[list[Fact], Field(max_length=30)] = []
    merges: Annotated[list[Merge], Field(max_length=30)] = []
    contradictions: Annotated[list[Contradiction], Field(max_length=30)] = []
    briefing: Annotated[list[Line], Field(max_length=8)] = []
    skills: Annotated[list[RecurringWork], Field(max_length=3)] = []


AnswerT = TypeVar("AnswerT", bound=Table)


def read_answer(text: str, shape: type[AnswerT]) -> AnswerT:
    """Parses and validates an answer. The whole text must be one JSON object."""
    if len(text) > LONGEST_ANSWER:
        raise InputError(f"The agent's answer was longer than {LONGEST_ANSWER:,} characters.")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise InputError("The agent's answer was not one JSON object, with no code fence or words around it.")
    return validate_table(shape, data, "The agent's answer")
