"""Reading the operator's own settings of an agent, and writing the hub's."""

import json
import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

import pyjson5

from hub.core.errors import InputError
from hub.execution.acp.lenient_json import Json, get_dict

_LARGEST_FILE = 2**20


def operator_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def read_text(file: Path) -> str:
    if not file.is_file():
        return ""
    if file.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{file} is larger than {_LARGEST_FILE >> 20} MB, which no settings should be: shorten it.")
    return file.read_text("utf-8-sig", "replace")


def read_json(file: Path) -> Json:
    return parse_json(read_text(file), str(file))


def parse_json(content: str, source: str) -> Json:
    """Parses JSON, allowing the comments and trailing commas that these agents accept."""
    try:
        return get_dict(pyjson5.decode(content.strip() or "{}"))
    except pyjson5.Json5Exception as error:
        raise InputError(
            f"{source} is not valid JSON ({error.message}): correct it and send the message again."
        ) from None


def unsafe_repository_error(what: str) -> InputError:
    """Builds the error for a repository's file that the agent would obey, and cannot be told to ignore."""
    advice = "remove that, or choose another agent with `!agent`"
    return InputError(f"The repository has {what}, with which the agent could act without asking: {advice}.")


def matching(variables: Mapping[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if any(fnmatchcase(name, like) for like in patterns)}


def pick(settings: Json, keys: Iterable[str]) -> Json:
    return {key: settings[key] for key in keys if key in settings}


def merge(under: Json, over: Json) -> Json:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def as_file(settings: Json) -> bytes:
    return json.dumps(settings, indent=2).encode() + b"\n"
