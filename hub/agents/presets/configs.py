"""Reading the operator's own settings of an agent, and writing the hub's."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from hub.agents import loose
from hub.agents.loose import Json
from hub.core.errors import InputError

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def operator_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def read_text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def read_json(file: Path) -> Json:
    return parse_json(read_text(file), str(file))


def parse_json(content: str, source: str) -> Json:
    """With the comments and trailing commas that these agents accept."""
    try:
        return loose.table(json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", content)).strip() or "{}"))
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON ({error}): correct it and send the message again.") from None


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
