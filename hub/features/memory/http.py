"""What memory's routes share."""

import re
from typing import NotRequired

from typing_extensions import TypedDict

from hub.core.errors import InputError
from hub.core.markup import beginning

BANK = "/memory/banks/{bank}"
"""The path of one bank. In place of a name, `*` stands for the hub's own folder."""


class FileListing(TypedDict):
    """The base of a listing that is read from files. `problems` is present only if some could not be read."""

    problems: NotRequired[list[str]]


def number_in(text: str) -> int:
    """Parses an id that was given in a path or a query."""
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{beginning(text, 40)!r} is not an id. Give a number.")
    return int(text)
