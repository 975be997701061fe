"""A question that an agent puts to a person, and how a typed answer to it is read."""

import math
import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

MOST_QUESTIONS = 20
"""The most questions in one request."""
MOST_OPTIONS = len(ascii_uppercase)
"""The most options of one question. Each is named by a letter."""

_SEPARATOR = re.compile(r"[,;\n]|\s(?:and|&|\+)\s", re.IGNORECASE)
_DECORATION = " \t\n\u00a0.!)(*_`\"'“”‘’"


@dataclass(frozen=True, slots=True)
class Option:
    """One of the answers that a question offers."""

    label: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Question:
    """One question. All its text is the agent's."""

    text: str
    options: tuple[Option, ...] = ()
    multiple: bool = False
    """Whether more than one option may be picked."""
    typed: Literal["", "text", "number", "integer"] = ""
    """What a person may write in place of an option. Empty where only the options count."""
    minimum: float | None = None
    maximum: float | None = None
    required: bool = False
    """Whether the other answers of the same request are of no use without this one."""
    grants_permission: bool = False
    """Whether picking an option lets a tool call run."""


@dataclass(frozen=True, slots=True)
class QuestionAnswer:
    """A person's answer. It is empty where they skipped the question."""

    picked: tuple[int, ...] = ()
    """Indexes into the question's options."""
    text: str = ""

    @property
    def is_skipped(self) -> bool:
        return not self.picked and not self.text


def letter(index: int) -> str:
    return ascii_uppercase[index]


def read_answer(question: Question, text: str, first_number: int = 1) -> QuestionAnswer | None:
    """Returns None if the text is no answer. An option is named by its label, its letter or its number."""
    index = _option_named(question, text, first_number)
    if index is not None:
        return QuestionAnswer((index,))
    if _plain(text) == "skip":
        return QuestionAnswer()
    if question.multiple:
        for parts in (_SEPARATOR.split(text), text.split()):
            named = [_option_named(question, part, first_number) for part in parts if part.strip()]
            picked = {index for index in named if index is not None}
            if picked and None not in named:
                return QuestionAnswer(tuple(sorted(picked)))
    if question.typed == "text" and text.strip():
        return QuestionAnswer(text=text.strip())
    if question.typed and _is_fitting_number(question, text):
        return QuestionAnswer(text=text.strip())
    return None


def _option_named(question: Question, text: str, first_number: int) -> int | None:
    """Returns the index of the option that the text names by its label, letter or number."""
    word = _plain(text)
    labels = [_plain(option.label) for option in question.options]
    # A label comes first, as it may itself be a letter or a number.
    if word and labels.count(word) == 1:
        return labels.index(word)
    for index, label in enumerate(labels):
        name = letter(index).lower()
        if word in (name, str(first_number + index), f"option {name}", f"{name}. {label}"):
            return index
    return None


def _plain(text: str) -> str:
    return " ".join(text.strip(_DECORATION).casefold().replace("’", "'").split())


def _is_fitting_number(question: Question, text: str) -> bool:
    try:
        number = float(int(text) if question.typed == "integer" else text)
    except (ValueError, OverflowError):
        return False
    too_low = question.minimum is not None and number < question.minimum
    too_high = question.maximum is not None and number > question.maximum
    return math.isfinite(number) and not too_low and not too_high
