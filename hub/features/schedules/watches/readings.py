"""What a probe's result comes to, and whether that is what was waited for."""

import hashlib
import json
import re
from dataclasses import dataclass

from hub.core.typography import single_spaces
from hub.execution.runner.probes import ProbeResult
from hub.features.schedules.requests import NewWatch

NO_ANSWER = "no answer"
NO_VALUE = "no such value"
_KEPT = 1500
_NEGATION = r"(?:\b(?:not|non|never|no longer)|n['’]t)[ -](?:yet )?"


@dataclass(frozen=True, slots=True)
class Reading:
    value: str
    """What is compared."""
    excerpt: str = ""
    """Text from outside, for the agent."""
    is_missing: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.value.encode(errors="replace")).hexdigest()


def reading_of(watch: NewWatch, result: ProbeResult) -> Reading:
    text = result.text.strip()
    excerpt = text[-_KEPT:] if watch.command else text[:_KEPT]
    if result.code is None:
        return Reading(NO_ANSWER, excerpt, is_missing=True)
    if watch.json_path:
        value = _json_value(text, watch.json_path)
        return Reading(NO_VALUE, excerpt, is_missing=True) if value is None else Reading(value, value[:_KEPT])
    if watch.output:
        return Reading(text, excerpt)
    return Reading(str(result.code), excerpt if watch.command else "")


def is_awaited(watch: NewWatch, reading: Reading) -> bool:
    """Whole values, or whole words of an output: `healthy` is not found in `unhealthy` or `not healthy`."""
    if not watch.until or reading.is_missing:
        return False
    wanted = re.escape(single_spaces(watch.until))
    value = single_spaces(reading.value)
    if watch.output:
        found = re.finditer(rf"({_NEGATION})?(?<!\w){wanted}(?!\w)", value, re.IGNORECASE)
        return any(not each[1] for each in found)
    if not watch.json_path and watch.until[0].isdigit():
        wanted = wanted.lower().replace("x", r"\d")
    return bool(re.fullmatch(wanted, value, re.IGNORECASE))


def _json_value(text: str, path: str) -> str | None:
    """`items.0.name`, which may also be written `$.items[0].name`."""
    try:
        value = json.loads(text)
        for key in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
            value = value[int(key) if isinstance(value, list) else key]
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
