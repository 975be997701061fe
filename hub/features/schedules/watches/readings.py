"""Extracts the watched value from a probe's result, and compares it with the awaited value."""

import hashlib
import json
import re
from dataclasses import dataclass

from hub.core.typography import single_spaces
from hub.execution.runner.probes import ProbeResult
from hub.features.schedules.requests import NewWatch

NO_ANSWER = "no answer"
NO_VALUE = "no such value"
_EXCERPT_LENGTH = 1500
_NEGATION = r"(?:\b(?:not|non|never|no longer)|n['’]t)[ -](?:yet )?"


@dataclass(frozen=True, slots=True)
class Reading:
    """A reading is the value that one poll of a watch found."""

    value: str
    excerpt: str = ""
    """A part of the body or output, for the agent. It is untrusted."""
    is_missing: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.value.encode(errors="replace")).hexdigest()


def reading_of(watch: NewWatch, result: ProbeResult) -> Reading:
    text = result.text.strip()
    excerpt = text[-_EXCERPT_LENGTH:] if watch.command else text[:_EXCERPT_LENGTH]
    if result.code is None:
        return Reading(NO_ANSWER, excerpt, is_missing=True)
    if watch.json_path:
        value = _json_value(text, watch.json_path)
        if value is None:
            return Reading(NO_VALUE, excerpt, is_missing=True)
        return Reading(value, value[:_EXCERPT_LENGTH])
    if watch.output:
        return Reading(text, excerpt)
    return Reading(str(result.code), excerpt if watch.command else "")


def is_awaited(watch: NewWatch, reading: Reading) -> bool:
    """Whether the reading is the value that the watch waits for.

    A value must match whole. An output must contain it as whole words: `healthy` is not found in `unhealthy` or
    `not healthy`.
    """
    if not watch.until or reading.is_missing:
        return False
    wanted = re.escape(single_spaces(watch.until))
    value = single_spaces(reading.value)
    if watch.output:
        found = re.finditer(rf"({_NEGATION})?(?<!\w){wanted}(?!\w)", value, re.IGNORECASE)
        return any(not each[1] for each in found)
    if not watch.json_path and watch.until[0].isdigit():
        # In a status such as 2xx, each x stands for any digit.
        wanted = wanted.lower().replace("x", r"\d")
    return bool(re.fullmatch(wanted, value, re.IGNORECASE))


def _json_value(text: str, path: str) -> str | None:
    """Returns the value at a path such as `items.0.name` or `$.items[0].name`, or None if there is none."""
    try:
        value = json.loads(text)
        for key in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            value = value[int(key) if isinstance(value, list) else key]
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
