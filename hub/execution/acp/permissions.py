"""An agent's request for permission: what the call would do, and how the hub's answer is put."""

import asyncio
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hub.core.markup import valid_unicode
from hub.core.questions import Option, Question, QuestionAnswer
from hub.core.toolcalls import Effect, EffectKind, ToolCall
from hub.execution.acp import loose
from hub.execution.acp.loose import Json
from hub.execution.runner.turns import PermissionAnswer
from hub.execution.shell_analysis.scratch import Scratch

_QWEN_MODE_SWITCHES = ("proceed_once_and_switch_to_default", "restore_previous")
_MODE_SWITCH = re.compile(r"(allow|proceed).*switch|switch.*(allow|proceed)", re.IGNORECASE)
_ACTIONS = ("execute", "edit", "delete", "move", "read", "fetch")

log = logging.getLogger(__name__)


class OpenRequest:
    """A request that waits for its answer. Some agents put a question in this form."""

    def __init__(self, params: Json) -> None:
        self._options = [option for option in loose.tables(params, "options") if "optionId" in option]
        self._call = loose.table(params, "toolCall")
        self._qwen_questions = loose.tables(self._call, "_meta", "qwenQuestions")
        self.subject: object = None
        """What was asked, in a form that can be compared."""
        self.allowed = False
        self.response: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    @property
    def can_allow_once(self) -> bool:
        return bool(self._ways_to_allow())

    def questions(self, call: ToolCall) -> tuple[Question, ...]:
        """Empty where it asks for a yes or a no."""
        if self._qwen_questions:
            return tuple(map(_qwen_question, self._qwen_questions))
        if len(self._ways_to_allow()) < 2:
            return ()
        content = [loose.text(block, "content", "text") for block in loose.tables(self._call, "content")]
        wording = [call.title, loose.text(self._call, "rawInput", "question"), *content]
        text = "\n".join(dict.fromkeys(filter(None, wording))) or "Which of these?"
        labels = [loose.text(each, "name") or valid_unicode(str(each["optionId"])) for each in self._choices()]
        return (Question(text, tuple(map(Option, labels)), grants_permission=True),)

    def answer(self, answer: PermissionAnswer) -> None:
        """Never `allow_always`, which would take later calls out of the hub's sight: without `allow_once` it is no."""
        allowing = self._ways_to_allow() if answer is PermissionAnswer.ALLOW else []
        self.allowed |= bool(allowing) and not self.response.done()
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
        if len(plain) == 2 and loose.text(self._call, "kind") in _ACTIONS:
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
    """Qwen puts its questions beside a request's options, and takes their answers beside its outcome."""
    offered = loose.tables(asked, "options")
    options = tuple(Option(loose.text(each, "label"), loose.text(each, "description")) for each in offered)
    return Question(loose.text(asked, "question"), options, multiple=asked.get("multiSelect") is True, typed="text")


def assess(
    call: ToolCall, workspace: Path, hub_home: Path, scratch: Scratch, plans: Path | None = None
) -> tuple[Effect, ...]:
    """Blocks: it loads the shell parser and looks at files. `plans` is the folder for the agent's own plans."""
    try:
        from hub.execution.shell_analysis.calls import assess_call
        from hub.execution.shell_analysis.place import CallLocation

        if plans and _only_touches_plans(call, plans, hub_home):
            return (Effect(EffectKind.READ, "only plans", f"{call.kind} {call.paths[0]}"),)
        return tuple(assess_call(call, CallLocation(workspace, Path.home(), hub_home, scratch)))
    except Exception:
        log.exception("A tool call could not be assessed.")
        return (Effect(EffectKind.UNRESOLVED, "could not be assessed", call.command or call.name or call.kind),)


def _only_touches_plans(call: ToolCall, plans: Path, hub_home: Path) -> bool:
    """The folder lies in the hub's home, which is otherwise forbidden. A link at it or in it does not count."""
    if call.kind not in ("read", "edit") or call.command or not call.paths:
        return False
    folder = hub_home.resolve() / plans.relative_to(hub_home)
    files = [Path(os.path.realpath(path)) for path in call.paths]
    return all(file.parent == folder and file.suffix == ".md" for file in files)
