"""Decides what of a sign-in that a session has changed may replace the operator's.

A session can write anything into its copy, so a change is taken only where it looks like a renewal.
"""

import copy
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from hub.execution.acp.lenient_json import Json, get_amount, get_dict, get_value

_Field = tuple[str, ...]

_SECRET = re.compile(r"token|refresh|access|key|secret", re.IGNORECASE)
_TIME = re.compile(r"expir|last_?refresh", re.IGNORECASE)
_UNORDERED_TIME = re.compile(r"expires_?in|refresh.*expir", re.IGNORECASE)
"""A renewal may lower these: a duration, and the end of the whole login, which is worked out anew each time."""
_FIXED = re.compile(r"^type$|^auth_mode$|ur[li]$|endpoint|account_?id", re.IGNORECASE)
"""Fields that say how and where the sign-in is used, which a renewal has no need to change."""
_DEEPEST = 8


def is_fully_written(content: bytes) -> bool:
    """Returns False for a file that is empty, or that may be half written."""
    text = content.decode("utf-8-sig", "replace").strip()
    return bool(text) and (not text.startswith("{") or _parse(content) is not None)


def fingerprint(content: bytes) -> str:
    """Returns a hash that is the same for two files that differ only in layout."""
    parsed = _parse(content)
    plain = content.strip() if parsed is None else json.dumps(parsed, sort_keys=True).encode()
    return hashlib.sha256(plain).hexdigest()


def with_renewal(current: bytes, given: bytes, changed: bytes) -> bytes:
    """Returns the operator's `current` sign-in, with the renewal from a copy that was `given` and is now `changed`."""
    stored = _parse(current)
    before = _parse(given)
    after = _parse(changed)
    if stored is None:
        # Nothing can be told of another format, except that nobody else has renewed it meanwhile.
        return changed if current == given else current
    if before is None or after is None:
        return current
    changes = {
        field: value
        for field, value in _fields(after)
        if value != get_value(before, *field) and value != get_value(stored, *field) and _may_change(field, stored)
    }
    if not changes or not _is_renewal(changes, before, stored):
        return current
    merged = copy.deepcopy(stored)
    for field, value in changes.items():
        get_dict(merged, *field[:-1])[field[-1]] = value
    return changed if merged == after else json.dumps(merged, indent=2).encode()


def _is_renewal(changes: dict[_Field, object], before: Json, stored: Json) -> bool:
    """Returns whether the changes look like a renewal: no expiry moves back, and no secret is emptied or retyped.

    If the operator's side has changed the same fields, the changes must also have a later time.
    """
    is_later = False
    both_changed = False
    for field, value in changes.items():
        present = get_value(stored, *field)
        if _UNORDERED_TIME.search(field[-1]):
            continue
        if _TIME.search(field[-1]) and (old := _timestamp(present)) is not None:
            new = _timestamp(value)
            if new is None or new < old:
                return False
            if new > old:
                is_later = True
        elif present and _SECRET.search(field[-1]) and (type(value) is not type(present) or not str(value).strip()):
            return False
        if present and present != get_value(before, *field):
            both_changed = True
    return is_later or not both_changed


def _may_change(field: _Field, stored: Json) -> bool:
    """Returns whether a renewal may change this field.

    No new object is accepted, because an entry in opencode's file can name a server from which it loads settings.
    """
    parent = get_value(stored, *field[:-1])
    if not isinstance(parent, dict) or isinstance(parent.get(field[-1]), dict):
        return False
    if _FIXED.search(field[-1]):
        return False
    return field[-1] in parent or bool(_SECRET.search(field[-1]) or _TIME.search(field[-1]))


def _fields(table: Json, above: _Field = ()) -> Iterator[tuple[_Field, object]]:
    for key, value in table.items():
        if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
            continue
        if not isinstance(value, dict):
            yield (*above, key), value
        elif len(above) < _DEEPEST:
            yield from _fields(value, (*above, key))


def _timestamp(value: object) -> float | None:
    if isinstance(value, str):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(value).timestamp()
    return get_amount(value)


def _parse(content: bytes) -> Json | None:
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
