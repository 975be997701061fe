"""Reads the JSON Lines file that `nightdesk memory import` is given."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, field_validator, model_validator

from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.typography import trimmed
from hub.features.memory.search.models import DEFAULT_IMPORTANCE, LONGEST_NAME, LONGEST_REF, LONGEST_TEXT
from hub.settings.fields import Text
from hub.settings.tables import validate_table
from hub.settings.textfiles import read_text

LARGEST_FILE = 256 * 2**20
MOST_LINES = 500
"""One request may import this many lines."""
_LARGEST_BATCH = 512 * 2**10
_EARLIEST = datetime(1980, 1, 1, tzinfo=UTC).timestamp()
_LATEST = datetime(2040, 1, 1, tzinfo=UTC).timestamp()
_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])")
_LOOSE = WithJsonSchema({"type": ["string", "number", "null"]})
_OptionalText = Annotated[Text, _LOOSE]
_Tag = Annotated[str, Field(max_length=LONGEST_NAME)]


def _or_blank(schema: dict[str, str]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [schema, {"enum": [None, ""]}]})


def _is_unix_time(number: float) -> bool:
    """Says whether a number is seconds or milliseconds since 1970, in 1980 to 2039, and does not read as YYYYMMDDHH."""
    if _DATE_AND_HOUR.fullmatch(f"{number:.0f}"):
        return False
    return _EARLIEST <= number < _LATEST or 1000 * _EARLIEST <= number < 1000 * _LATEST


class ImportLine(BaseModel):
    """One episode to import. Unknown keys are ignored, because exports have many."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: Text = Field(min_length=1, max_length=LONGEST_REF, pattern=r"^[^\x00]*$")
    text: Text = Field(max_length=LONGEST_TEXT)
    conversation: _OptionalText = Field("", max_length=LONGEST_REF)
    speaker: _OptionalText = Field("", max_length=LONGEST_NAME)
    at: Annotated[datetime | None, _LOOSE] = None
    importance: Annotated[float, _or_blank({"type": "number"})] = Field(DEFAULT_IMPORTANCE, ge=0, le=1, strict=True)
    tags: Annotated[tuple[_Tag, ...], _or_blank({"type": "array"})] = Field((), max_length=20)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, line: object) -> object:
        """Drops the null and empty values that exports write, and refuses a known key in the wrong case."""
        if not isinstance(line, dict):
            return line
        for key in line:
            meant = trimmed(str(key)).lower()
            if meant in cls.model_fields and meant not in line:
                raise ValueError(f"The key {key!r} would be ignored. Write it as `{meant}`.")
        return {key: value for key, value in line.items() if value not in (None, "") or key in ("id", "text")}

    @field_validator("at", mode="before")
    @classmethod
    def _not_another_kind_of_number(cls, at: object) -> object:
        """Refuses numbers such as 20270301 or a spreadsheet's day count, which would be read as Unix times."""
        try:
            number = float(at) if isinstance(at, str | int | float) else None
        except (ValueError, OverflowError):
            return at
        if number is not None and not _is_unix_time(number):
            raise ValueError(
                f"{str(at)[:40]} is unlikely to be a count of seconds since 1970. "
                "Write a time such as 2027-03-01T09:00:00Z, or a day such as 2027-03-01."
            )
        return at

    @field_validator("text", mode="before")
    @classmethod
    def _without_half_pairs(cls, text: object) -> object:
        """Replaces half of a surrogate pair, which an export leaves when it cuts an emoji in two."""
        return storable(text) if isinstance(text, str) else text

    @field_validator("at")
    @classmethod
    def _in_utc(cls, at: datetime | None) -> datetime | None:
        if not at:
            return None
        if not 1900 <= at.year <= 2999:
            raise ValueError("Write a time between the years 1900 and 2999.")
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def read_lines(path: Path) -> list[dict[str, Any]]:
    """Reads and checks the whole file, before any of it is imported. A line that is repeated is kept once."""
    lines: dict[str, tuple[int, dict[str, Any]]] = {}
    # `splitlines` would also split at separators that JSON allows inside a text.
    for number, written in enumerate(read_text(path, LARGEST_FILE).split("\n"), 1):
        written = written.strip().lstrip("\ufeff")
        if not written:
            continue
        place = f"{path}, line {number}"
        checked = validate_table(ImportLine, _parse_object(written, place), place)
        line = checked.model_dump(mode="json", exclude_defaults=True)
        first, earlier = lines.setdefault(line["id"], (number, line))
        if earlier != line:
            raise InputError(f"{place}: Its id is also that of line {first}. Give each line an id of its own.")
    return [line for _, line in lines.values()]


def batches(lines: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Splits the lines into batches that each fit in one request. It always yields one, so that the bank is created."""
    batch: list[dict[str, Any]] = []
    size = 0
    for line in lines:
        length = len(json.dumps(line))
        if len(batch) == MOST_LINES or size + length > _LARGEST_BATCH:
            yield batch
            batch = []
            size = 0
        batch.append(line)
        size += length
    yield batch


def _parse_object(written: str, place: str) -> object:
    try:
        data = json.loads(written)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
        raise InputError(f"{place}: It is not JSON ({cause}). Write one whole object on each line.") from None
    if not isinstance(data, dict):
        raise InputError(f'{place}: It is not an object. Write {{"id": …, "text": …}} on each line.')
    return data
