"""lessons.jsonl. A line with `text` teaches a lesson, and a later one with `retires` withdraws it."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hub.features.memory import files
from hub.features.memory.text import fingerprint, one_line

log = logging.getLogger(__name__)

FILE = "lessons.jsonl"
LONGEST_LESSON = 2_000


@dataclass(frozen=True, slots=True)
class Lesson:
    id: str
    """It follows from the text, so a repeat is the same lesson."""
    text: str
    by: str = ""
    at: str = ""
    source: str = ""
    """The key of the message that taught it."""
    workspace: str = ""
    """Where a person's own lesson applies. Empty means anywhere."""


def parse(path: Path, text: str) -> tuple[Lesson, ...]:
    """Those in force, oldest first."""
    lessons: dict[tuple[str, str], Lesson] = {}
    for number, line in enumerate(text.split("\n"), 1):
        record = _record(line)
        workspace = record.get("workspace", "")
        if said := record.get("text"):
            details = {name: record.get(name, "") for name in ("by", "at", "source", "workspace")}
            lessons.setdefault((fingerprint(said), workspace), Lesson(fingerprint(said), said, **details))
        elif "retires" in record:
            lessons.pop((record["retires"], workspace), None)
        elif line.strip():
            log.warning('%s, line %d is left out. Write a lesson as {"text": "…"}, on one line.', path, number)
    return tuple(lessons.values())


def broken_lines(text: str) -> list[int]:
    """The numbers of the lines that neither teach nor retire a lesson."""
    records = ((number, _record(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    return [number for number, record in records if not record.get("text") and "retires" not in record]


def append(path: Path, *records: Mapping[str, str]) -> None:
    """In one write. It begins a new line, so that one which was cut off cannot spoil these."""
    lines = "".join(
        json.dumps({name: value for name, value in record.items() if value}, ensure_ascii=False) + "\n"
        for record in records
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(0)
        if not (whole := file.read()) or b"\0" not in whole[:4]:
            added = (b"\n" if whole and not whole.endswith(b"\n") else b"") + lines.encode()
            files.require_room(path, len(whole) + len(added))
            file.write(added)
            file.flush()
            os.fsync(file.fileno())
            return
    # An editor has saved it as UTF-16, to which UTF-8 cannot be added.
    files.edit(path, lambda text: text.rstrip("\n") + "\n" + lines)


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """Forgetting is the one thing that takes lines out."""
    return "\n".join(line for line in text.split("\n") if not unwanted(_text_of(line)))


def _text_of(line: str) -> str:
    record = _record(line)
    return record.get("text", "") if record else one_line(line)


def _record(line: str) -> dict[str, str]:
    try:
        record = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    pairs = record.items() if isinstance(record, dict) else ()
    return {name: one_line(value) for name, value in pairs if isinstance(value, str)}
