"""Turns TOML into a typed model, with errors that name the file, the key and what to do."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hub.core.errors import InputError

ModelT = TypeVar("ModelT", bound=BaseModel)
KeyPath = Sequence[str | int]

DEEPEST = 64
"""The most levels of lists and tables that a file or a payload may have."""

_ADVICE_BY_CAUSE = {
    "missing": "It is missing. Add it.",
    "string_type": "Write it as text, in quotes.",
    "path_type": "Write a path, in quotes.",
    "tuple_type": "Write it as a list: [ … ] for values, or [[name]] for tables.",
    "list_type": "Write it as a list: [ … ] for values, or [[name]] for tables.",
    "dict_type": "Write it as a table.",
    "model_type": "Write it as a table.",
    "int_parsing": "Write a whole number.",
    "int_from_float": "Write a whole number.",
    "float_parsing": "Write a number.",
    "bool_parsing": "Write true or false.",
    "int_type": "Write a whole number, with no quotes.",
    "float_type": "Write a number, with no quotes.",
    "finite_number": "Write an ordinary number.",
    "datetime_from_date_parsing": "Write a time such as 2027-03-01T09:00:00Z, or a day such as 2027-03-01.",
}
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{DEEPEST}}}", re.MULTILINE)
"""Matches a dotted key with too many parts, on which tomllib would spend quadratic time and memory."""
_LONGEST_KEY = 80
_LONGEST_TEXT = 800


def parse_toml(text: str, source: str, parse_float: Callable[[str], object] = float) -> dict[str, Any]:
    try:
        if not _DEEP_KEY.search(text):
            data = tomllib.loads(text, parse_float=parse_float)
            if not is_too_deep(data):
                return data
    except RecursionError:
        pass
    except ValueError as error:
        raise key_error(source, (), f"It is not valid TOML: {error}. {_syntax_advice(text, str(error))}") from None
    raise InputError(f"{source}: Its lists or tables are nested too deeply, past {DEEPEST} levels. Flatten them.")


def is_too_deep(data: object) -> bool:
    level = [data]
    for _ in range(DEEPEST):
        level = [child for value in level for child in _children(value) if isinstance(child, dict | list)]
    return bool(level)


def validate_table(model: type[ModelT], data: object, source: str, at: KeyPath = ()) -> ModelT:
    """Validates the data as that model. `at` is the path of keys at which the data stands in its file."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError("\n".join(_describe(problem, source, at) for problem in error.errors()[:10])) from None


def key_error(source: str, key: KeyPath, text: str) -> InputError:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{_clipped(part, _LONGEST_KEY)}" for part in key)
    name = "".join(parts).lstrip(".")
    text = _clipped(text, _LONGEST_TEXT)
    return InputError(f"{source}: {name}: {text}" if name else f"{source}: {text}")


def _describe(problem: Mapping[str, Any], source: str, at: KeyPath) -> str:
    key = [*at, *(part for part in problem["loc"] if part != "[key]")]
    if problem["type"] == "unknown_key":
        key.append(problem["ctx"]["key"])
    return str(key_error(source, key, _ADVICE_BY_CAUSE.get(problem["type"]) or _reworded(problem)))


def _reworded(problem: Mapping[str, Any]) -> str:
    if problem["type"] in ("too_long", "string_too_long"):
        most = problem["ctx"]["max_length"]
        given = problem["input"]
        if isinstance(given, list | tuple | dict):
            return f"It may have {most:,} entries, and has {len(given):,}. Remove some."
        return f"It may have {most:,} characters. Shorten it."
    text: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "It must")
    return text if text.endswith((".", "?")) else f"{text}."


def _clipped(text: str, length: int) -> str:
    """Shortens a text by cutting out its middle, because a message has its advice at the end."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]}"


def _children(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def _syntax_advice(text: str, error: str) -> str:
    """Returns advice for a syntax error. The line itself is never shown, as it may hold a token."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if line.lstrip().startswith(("```", "~~~")):
        return "Remove the lines of the Markdown fence around it."
    if re.search("[“”‘’]", line):
        return 'Replace the curly quotes with straight ones (").'
    if re.search("[\u00a0\u200b\u3000]", line):
        return "Replace the invisible or non-breaking space on that line with an ordinary one."
    if "\\" in line:
        return "Put text that has backslashes in single quotes."
    return "Check the quotes and brackets there, and that no key or table appears twice."
