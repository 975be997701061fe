"""Reading JSON from a program that may put anything anywhere. A value of the wrong type reads as absent."""

import math
from typing import Any

from hub.core.markup import valid_unicode

Json = dict[str, Any]


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Json:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def tables(value: object, *keys: str) -> list[Json]:
    """A list of objects. One that stands alone counts as a list of one."""
    found = at(value, *keys)
    return [item for item in (found if isinstance(found, list) else [found]) if isinstance(item, dict)]


def text(value: object, *keys: str) -> str:
    """A NUL stays in it, because policy must judge a command or a path exactly as the agent gave it."""
    found = at(value, *keys)
    return valid_unicode(found) if isinstance(found, str) else ""


def amount(value: object, *keys: str) -> float | None:
    found = at(value, *keys)
    if isinstance(found, bool) or not isinstance(found, int | float):
        return None
    return found if 0 <= found < 2**53 and math.isfinite(found) else None
