"""Expands braces, as in `a{b,c}` and `{1..3}`."""

import re

from hub.execution.shell_analysis.limits import MAX_BRACE_WORDS, AnalysisBudget, UnresolvableError, WorkKind
from hub.execution.shell_analysis.placeholders import SAFE_VALUE
from hub.execution.shell_analysis.shell.syntax import Part, Text

_OPEN = Text("{", quoted=False)
_COMMA = Text(",", quoted=False)
_CLOSE = Text("}", quoted=False)
_RANGE = re.compile(r"(-?\d{1,9}|[A-Za-z])\.\.(-?\d{1,9}|[A-Za-z])(\.\.-?\d+)?")
_MAX_NUMBERS = 16


def expand_braces(parts: tuple[Part, ...], budget: AnalysisBudget) -> list[list[Part]]:
    if _OPEN not in parts:
        return [list(parts)]
    done: list[list[Part]] = []
    pending = [[piece for part in parts for piece in _split_at_commas(part)]]
    while pending:
        word = pending.pop()
        budget.spend(WorkKind.TEXT, 10 * len(word))
        if alternatives := _expand_one(word):
            pending += reversed(alternatives)
        else:
            done.append(word)
        if len(done) + len(pending) > MAX_BRACE_WORDS:
            raise UnresolvableError(f"has braces that give more than {MAX_BRACE_WORDS} words")
    return done


def _split_at_commas(part: Part) -> list[Part]:
    if isinstance(part, Text) and not part.quoted:
        return [Text(piece, quoted=False) for piece in re.split("(,)", part.value) if piece]
    return [part]


def _expand_one(word: list[Part]) -> list[list[Part]]:
    """Expands the first pair of braces that closes and has alternatives. Returns nothing if there is none."""
    opened: list[list[int]] = []
    for position, part in enumerate(word):
        if part == _OPEN:
            opened.append([position])
        elif part == _COMMA and opened:
            opened[-1].append(position)
        elif part == _CLOSE and opened:
            edges = opened.pop()
            choices = [word[start + 1 : end] for start, end in zip(edges, [*edges[1:], position], strict=True)]
            if len(choices) == 1:
                choices = [[Text(value, quoted=False)] for value in _range(choices[0])]
            if choices:
                return [word[: edges[0]] + choice + word[position + 1 :] for choice in choices]
    return []


def _range(parts: list[Part]) -> list[str]:
    """Returns the values of a range such as `1..3` or `a..c`. A long range of numbers becomes one placeholder."""
    match parts:
        case [Text(text, False)] if bounds := _RANGE.fullmatch(text):
            first = bounds[1]
            last = bounds[2]
            if first.isalpha() and last.isalpha():
                return [chr(code) for code in range(ord(min(first, last)), ord(max(first, last)) + 1)]
            if not first.isalpha() and not last.isalpha():
                numbers = range(min(int(first), int(last)), max(int(first), int(last)) + 1)
                return [str(number) for number in numbers] if len(numbers) <= _MAX_NUMBERS else [SAFE_VALUE]
    return []
