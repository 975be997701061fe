"""Reads an agent's request for permission, and sends it the hub's answer."""

import asyncio
import re
from collections.abc import Sequence

from hub.core.markup import valid_unicode
from hub.core.questions import Option, Question, QuestionAnswer
from hub.core.toolcalls import ToolCall
from hub.execution.acp.lenient_json import Json, get_dict, get_dicts, get_str
from hub.execution.runner.turns import PermissionAnswer

_QWEN_MODE_SWITCHES = ("proceed_once_and_switch_to_default", "restore_previous")
_MODE_SWITCH = re.compile(r"(allow|proceed).*switch|switch.*(allow|proceed)", re.IGNORECASE)
_ACTIONS = ("execute", "edit", "delete", "move", "read", "fetch")


class PendingPermission:
    """A request for permission that waits for its answer. Some agents also use one to ask a question."""

    def __init__(self, params: Json) -> None:
        self._options = [option for option in get_dicts(params, "options") if "optionId" in option]
        self._call = get_dict(params, "toolCall")
        self._qwen_questions = get_dicts(self._call, "_meta", "qwenQuestions")
        self.comparison_key: object = None
        """What was asked, in a form that can be compared."""
        self.allowed = False
        self.response: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    @property
    def can_allow_once(self) -> bool:
        return bool(self._ways_to_allow())

    def questions(self, call: ToolCall) -> tuple[Question, ...]:
        """Returns the questions that the request asks, or none if it only asks for a yes or a no."""
        if self._qwen_questions:
            return tuple(map(_qwen_question, self._qwen_questions))
        if len(self._ways_to_allow()) < 2:
            return ()
        content = [get_str(block, "content", "text") for block in get_dicts(self._call, "content")]
        wording = [call.title, get_str(self._call, "rawInput", "question"), *content]
        text = "\n".join(dict.fromkeys(filter(None, wording))) or "Which of these?"
        labels = [get_str(each, "name") or valid_unicode(str(each["optionId"])) for each in self._choices()]
        return (Question(text, tuple(map(Option, labels)), grants_permission=True),)

    def answer(self, answer: PermissionAnswer) -> None:
        """Allows the call once, or denies it. A yes becomes a no if the agent does not offer `allow_once`.

        It never picks `allow_always`, which would hide later calls from the hub.
        """
        allowing = self._ways_to_allow() if answer is PermissionAnswer.ALLOW else []
        if allowing and not self.response.done():
            self.allowed = True
        if choices := allowing or self._of_kind("reject_once") or self._of_kind("reject_always"):
            self._select(choices[0])
        else:
            self.cancel()

    def take_answers(self, answers: Sequence[QuestionAnswer]) -> None:
        if self._qwen_questions:
            self._answer_qwen(answers)
        elif answers and answers[0].picked:
            self._select(self._choices()[answers[0].picked[0]])
        elif len(self._of_kind("reject_once")) == 1:
            self.answer(PermissionAnswer.DENY)
        else:
            # Any one of several refusals would be a choice that nobody made.
            self.cancel()

    def cancel(self) -> None:
        self._respond({"outcome": {"outcome": "cancelled"}})

    def _answer_qwen(self, answers: Sequence[QuestionAnswer]) -> None:
        given = {}
        for number, (asked, answer) in enumerate(zip(self._qwen_questions, answers, strict=False)):
            if not answer.is_skipped:
                options = _qwen_question(asked).options
                given[str(number)] = answer.text or ", ".join(options[index].label for index in answer.picked)
        if given and self.can_allow_once:
            self._select(self._ways_to_allow()[0], answers=given)
        else:
            self.answer(PermissionAnswer.DENY)

    def _ways_to_allow(self) -> list[Json]:
        options = self._of_kind("allow_once")
        plain = [option for option in options if option["optionId"] not in _QWEN_MODE_SWITCHES]
        if len(plain) == 2 and get_str(self._call, "kind") in _ACTIONS:
            # Beside a command or an edit, a second yes that speaks of a switch is about the agent's mode.
            plain = [each for each in plain if not _MODE_SWITCH.search(f"{each['optionId']} {each.get('name')}")]
        return plain or options

    def _choices(self) -> list[Json]:
        return self._ways_to_allow() + self._of_kind("reject_once")

    def _of_kind(self, kind: str) -> list[Json]:
        return [option for option in self._options if option.get("kind") == kind]

    def _select(self, option: Json, **more: object) -> None:
        self._respond({"outcome": {"outcome": "selected", "optionId": option["optionId"]}, **more})

    def _respond(self, response: Json) -> None:
        if not self.response.done():
            self.response.set_result(response)


def _qwen_question(asked: Json) -> Question:
    """Reads a Qwen question. Qwen sends these beside a request's options, and takes the answers beside its outcome."""
    offered = get_dicts(asked, "options")
    options = tuple(Option(get_str(each, "label"), get_str(each, "description")) for each in offered)
    return Question(get_str(asked, "question"), options, multiple=asked.get("multiSelect") is True, typed="text")
