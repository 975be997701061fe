"""From TOML to a typed model, with errors that name the file, the key and the cure."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hub.core.errors import InputError

ModelT = TypeVar("ModelT", bound=BaseModel)
KeyPath = Sequence[str | int]

_CURES = {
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
}


def parse_table(model: type[ModelT], text: str, source: str) -> ModelT:
    return validate_table(model, parse_toml(text, source), source)


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{source}: Its lists or tables are nested too deeply. Flatten them.") from None
    except ValueError as error:
        raise InputError(f"{source}: It is not valid TOML: {error}. {_syntax_cure(text, str(error))}") from None


def validate_table(model: type[ModelT], data: object, source: str, at: KeyPath = ()) -> ModelT:
    """`at` is where the data stands in its file."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError("\n".join(_describe(problem, source, at) for problem in error.errors()[:10])) from None


def key_error(source: str, key: KeyPath, text: str) -> InputError:
    name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return InputError(f"{source}: {name}: {text}" if name else f"{source}: {text}")


def _describe(problem: Mapping[str, Any], source: str, at: KeyPath) -> str:
    key = [*at, *(part for part in problem["loc"] if part != "[key]")]
    if problem["type"] == "unknown_key":
        key.append(problem["ctx"]["key"])
    text = _CURES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace(
        "Input should", "It must"
    )
    return str(key_error(source, key, text if text.endswith((".", "?")) else f"{text}."))


def _syntax_cure(text: str, error: str) -> str:
    """The line itself is never shown, as it may hold a token."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if re.search("[“”‘’]", line):
        return 'Replace the curly quotes with straight ones (").'
    if re.search("[\u00a0\u200b\u3000]", line):
        return "Replace the invisible or non-breaking space on that line with an ordinary one."
    if "\\" in line:
        return "Put text that has backslashes in single quotes."
    return "Check the quotes and brackets there, and that no key or table stands twice."
