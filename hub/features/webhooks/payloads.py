"""Parses a payload, and looks up values in it without trusting its shape."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

from hub.core.errors import InputError
from hub.core.redaction import Redactor
from hub.settings.tables import DEEPEST, is_too_deep

_FORM = b"payload="
"""GitHub's default content type wraps the JSON in a form."""
_TOO_DEEP = f"The body is nested more than {DEEPEST} levels deep. Flatten it."


def read_payload(body: bytes) -> Any:
    if body.startswith(_FORM):
        body = unquote_to_bytes(body.removeprefix(_FORM).replace(b"+", b" "))
    try:
        payload = json.loads(body.strip() or b"{}")
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError:
        raise InputError("The body is not JSON. Send JSON, in UTF-8.") from None
    if is_too_deep(payload):
        raise InputError(_TOO_DEEP)
    return payload


def values_at(value: Any, path: str) -> Iterator[Any]:
    """Yields the values at a dotted path.

    A list stands for each of its items, unless a number in the path picks one. A key may itself hold dots.
    """
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        for number, item in enumerate(value):
            if not index.isdecimal() or index == str(number):
                yield from values_at(item, rest if index.isdecimal() else path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        parts = path.split(".")
        for count in range(1, len(parts) + 1):
            if (key := ".".join(parts[:count])) in value:
                yield from values_at(value[key], ".".join(parts[count:]))


def text_at(payload: Any, *paths: str) -> str:
    """The first text or number at any of the paths."""
    found = (value for path in paths for value in values_at(payload, path))
    return next((str(value) for value in found if isinstance(value, str | int) and value != ""), "")


def unmet_conditions(when: Mapping[str, Any], payload: Any, prefix: str = "") -> Iterator[str]:
    """Yields the paths whose condition the payload fails. A list in a condition allows any of its values."""
    for name, wanted in when.items():
        if isinstance(wanted, dict):
            yield from unmet_conditions(wanted, payload, f"{prefix}{name}.")
            continue
        choices: Sequence[Any] = wanted if isinstance(wanted, list) else [wanted]
        if set(map(_as_text, choices)).isdisjoint(map(_as_text, values_at(payload, prefix + name))):
            yield prefix + name


def masked(value: Any, redactor: Redactor) -> Any:
    """Returns a copy in which every secret is masked."""
    if isinstance(value, dict):
        return {key: masked(item, redactor) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, redactor) for item in value]
    return redactor.mask(value) if isinstance(value, str) else value


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def _as_text(value: Any) -> str:
    """Makes 7 and "7" compare equal, because a condition written in chat is always text."""
    return value if isinstance(value, str) else json.dumps(value)
