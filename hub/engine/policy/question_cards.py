"""The words and buttons on a question's card."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import TypeAdapter

from hub.core.markup import literal, shorten
from hub.core.messages import Button
from hub.core.questions import Option, Question, QuestionAnswer, letter
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState

BUTTON_PREFIX = "question"
DONE = "done"
SKIP = "skip"
LONGEST_QUESTION = 4_000
_LONGEST_OPTION = 500
_LONGEST_LABEL = 60
_MOST_BUTTONS = 12
"""Further options are picked by typing."""
_QUESTION = TypeAdapter(Question)
_ANSWER = TypeAdapter(QuestionAnswer)


def question_of(approval: Approval) -> Question:
    return _QUESTION.validate_python(approval.question)


def answer_of(approval: Approval) -> QuestionAnswer:
    return _ANSWER.validate_python(approval.answer or {})


def for_display(question: Question, shown: Callable[[str], str]) -> Question:
    """Passes each text of the question through `shown`, and then cuts it to the length that a card shows."""
    text = shown(question.text)
    if len(text) > LONGEST_QUESTION:
        text = f"{text[:LONGEST_QUESTION]}…"
    options = tuple(
        Option(shorten(shown(option.label), _LONGEST_OPTION), shorten(shown(option.description), _LONGEST_OPTION))
        for option in question.options
    )
    return replace(question, text=text, options=options)


def describe(question: Question, position: str, about: str) -> str:
    """Returns the card's text. `position` reads like ` (2 of 3)`, and `about` shows a call that an answer allows."""
    text = "\n".join(map(literal, question.text.splitlines()))
    options = []
    for index, option in enumerate(question.options):
        description = f": {literal(option.description)}" if option.description else ""
        options.append(f"- **{letter(index)}.** {literal(option.label)}{description}")
    return "\n\n".join(filter(None, [f"**The agent asks{position}:** {text}", about, "\n".join(options)]))


def buttons(approval: Approval) -> tuple[Button, ...]:
    question = question_of(approval)
    labels = [shorten(option.label, _LONGEST_LABEL) for option in question.options[:_MOST_BUTTONS]]
    own = {DONE: "Done", SKIP: "Skip"} if question.multiple else {SKIP: "Skip"}
    every_label = [label.lower() for label in (*labels, *own.values())]
    # Some channels tell buttons apart by their labels.
    if "" in every_label or len(set(every_label)) < len(every_label):
        labels = [f"{letter(index)}. {label}" for index, label in enumerate(labels)]
    words = {str(index): label for index, label in enumerate(labels)} | own
    return tuple(Button(label, f"{BUTTON_PREFIX}:{approval.id}:{word}") for word, label in words.items())


def how_to_answer(approval: Approval) -> str:
    question = question_of(approval)
    ways = []
    if question.multiple:
        ways.append("one or more letters, such as `A, B`")
    elif question.options:
        ways.append("an option's letter")
    if question.typed == "text":
        ways.append("your own words")
    elif question.typed:
        lowest = "" if question.minimum is None else f" from {question.minimum:g}"
        highest = "" if question.maximum is None else f" up to {question.maximum:g}"
        number = "a whole number" if question.typed == "integer" else "a number"
        ways.append(f"{number}{lowest}{highest}")
    return f"Answer with {', or '.join(ways)}: in a reply here, or after `!answer {approval.id}`."


def footer(approval: Approval) -> str:
    """Returns the footer of a card that still waits for its answer."""
    ticked = f"Picked so far: {_answer_text(approval)}. Press **Done** to send. " if answer_of(approval).picked else ""
    return ticked + how_to_answer(approval)


def ending(approval: Approval) -> str:
    """Returns the sentence that says how a question was settled."""
    who = literal(approval.decided_by)
    match approval.state:
        case ApprovalState.ALLOWED:
            return f"✅ Answered by {who}: {_answer_text(approval)}"
        case ApprovalState.DENIED:
            return f"Skipped by {who}. The agent got no answer."
        case ApprovalState.TIMED_OUT:
            return "It timed out: the agent was told that nobody answered."
        case _:
            return "This question has lapsed: its turn ended or the hub restarted. Nothing was picked."


def _answer_text(approval: Approval) -> str:
    answer = answer_of(approval)
    options = question_of(approval).options
    parts = [options[index].label for index in answer.picked] + [shorten(answer.text, _LONGEST_OPTION)]
    return ", ".join(literal(part) for part in parts if part)
