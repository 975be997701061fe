"""The options that memory's chat commands take before their text."""

import difflib
import re
from collections.abc import Collection

from hub.core.errors import InputError

# Phones turn two hyphens into a dash.
_OPTION = re.compile(r"(?:--|—|–)([a-zA-Z]{1,20})(?:=|\s+|$)")


def take_options(text: str, flags: Collection[str], valued: Collection[str] = ()) -> tuple[dict[str, str], str]:
    """Splits the leading options from the text, and returns both.

    `flags` take no value, and each of `valued` takes one word. An unknown option is part of the text, which may begin
    with a program's option such as `--force`, unless it looks like a typo of a known one.
    """
    given: dict[str, str] = {}
    while option := _OPTION.match(text):
        name = option[1].lower()
        rest = text[option.end() :]
        if name in flags:
            given[name] = ""
            text = rest
        elif name in valued:
            parts = rest.split(maxsplit=1)
            given[name] = parts[0] if parts else ""
            text = parts[1] if len(parts) > 1 else ""
        elif nearest := difflib.get_close_matches(name, [*flags, *valued], n=1, cutoff=0.8):
            raise InputError(f"There is no option `--{name}`. Did you mean `--{nearest[0]}`?")
        else:
            break
    return given, text
