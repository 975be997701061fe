"""An agent's form (ACP's `elicitation/create`), read as questions and filled in with their answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hub.core.markup import valid_unicode
from hub.core.questions import Option, Question, QuestionAnswer
from hub.execution.acp.lenient_json import Json, get_dict, get_dicts, get_str

_FREE_TEXT_SUFFIX = "_custom"
"""Claude follows each question with a field of this name, for an answer that is none of the options."""
_YES_OR_NO = (Option("Yes"), Option("No"))


@dataclass(frozen=True)
class _Field:
    """One property of the form's schema."""

    name: str
    question: Question
    values: tuple[object, ...] = ()
    """What the agent gets for each option."""
    free_text_name: str = ""

    def fill(self, answer: QuestionAnswer) -> Json:
        content: Json = {}
        picked = [self.values[index] for index in answer.picked]
        if picked:
            content[self.name] = picked if self.question.multiple else picked[0]
        if answer.text:
            convert = {"integer": int, "number": float}.get(self.question.typed, str)
            content[self.free_text_name or self.name] = convert(answer.text)
        return content


class PendingForm:
    """A form that waits for its answers. One with no fields asks for a yes or a no."""

    def __init__(self, params: Json) -> None:
        self.response: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._fields = _fields(get_dict(params, "requestedSchema"))
        self.questions = _questions(get_str(params, "message"), self._fields)
        if get_str(params, "mode") not in ("form", ""):
            # The hub has declared forms alone.
            self._respond("decline")

    def take_answers(self, answers: Sequence[QuestionAnswer]) -> None:
        """Responds to the form. There are fewer answers than questions if nobody answered the rest."""
        # With only optional fields, no answer is a skip. Claude tells its model so, and reports `cancel` as an error.
        needs_an_answer = not self._fields or any(field.question.required for field in self._fields)
        if not answers and needs_an_answer:
            self.cancel()
            return
        if not self._fields:
            self._respond("accept" if answers[0].picked == (0,) else "decline", {})
            return
        content: Json = {}
        for field, answer in zip(self._fields, answers, strict=False):
            content |= field.fill(answer)
        is_complete = all(field.name in content for field in self._fields if field.question.required)
        if content and is_complete:
            self._respond("accept", content)
        else:
            self._respond("decline")

    def cancel(self) -> None:
        self._respond("cancel")

    def _respond(self, action: str, content: Json | None = None) -> None:
        if not self.response.done():
            self.response.set_result({"action": action} | ({"content": content} if action == "accept" else {}))


def _questions(message: str, fields: Sequence[_Field]) -> tuple[Question, ...]:
    """Returns the form's questions, with its message put before the first one."""
    if not fields:
        return (Question(message, _YES_OR_NO),)
    first, *others = (field.question for field in fields)
    return (replace(first, text=f"{message}\n\n{first.text}".strip()), *others)


def _fields(schema: Json) -> list[_Field]:
    required = schema.get("required")
    fields: dict[str, _Field] = {}
    for name, described in get_dict(schema, "properties").items():
        field = _field(name, get_dict(described), isinstance(required, list) and name in required)
        owner = fields.get(name.removesuffix(_FREE_TEXT_SUFFIX))
        if owner and owner.question.options and field.question.typed == "text" and not field.question.required:
            fields[owner.name] = replace(owner, question=replace(owner.question, typed="text"), free_text_name=name)
        else:
            fields[name] = field
    return list(fields.values())


def _field(name: str, schema: Json, required: bool) -> _Field:
    """Turns one property of the form's JSON schema into a question."""
    wording = filter(None, (get_str(schema, "title"), get_str(schema, "description")))
    question = Question(": ".join(wording) or valid_unicode(name), required=required)
    kind = get_str(schema, "type")
    if kind == "boolean":
        return _Field(name, replace(question, options=_YES_OR_NO), (True, False))
    choices = _choices(get_dict(schema, "items") if kind == "array" else schema)
    if choices:
        options = tuple(option for option, _ in choices)
        values = tuple(value for _, value in choices)
        return _Field(name, replace(question, options=options, multiple=kind == "array"), values)
    if kind in ("number", "integer"):
        question = replace(question, minimum=_number(schema.get("minimum")), maximum=_number(schema.get("maximum")))
        return _Field(name, replace(question, typed="integer" if kind == "integer" else "number"))
    return _Field(name, replace(question, typed="text"))


def _choices(schema: Json) -> list[tuple[Option, object]]:
    if isinstance(values := schema.get("enum"), list):
        return [(Option(valid_unicode(str(value))), value) for value in values]
    choices: list[tuple[Option, object]] = []
    for choice in get_dicts(schema, "oneOf") or get_dicts(schema, "anyOf"):
        if "const" in choice:
            label = get_str(choice, "title") or valid_unicode(str(choice["const"]))
            choices.append((Option(label, get_str(choice, "description")), choice["const"]))
    return choices


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and abs(value) < 2**53 else None
