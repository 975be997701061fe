"""The options that memory's chat commands take before their text."""

import difflib
import re
from collections.abc import Collection

from hub.core.errors import InputError

# Phones turn two hyphens into a dash.
_OPTION = re.compile(r"(?:--|—|–)([a-zA-Z]{1,20})(?:=|\s+|$)")


def take_options(text: str, flags: Collection[str], valued: Collection[str] = ()) -> tuple[dict[str, str], str]:
    """The options that were given, and the rest. Text may begin with some program's option, such as `--force`."""
    given: dict[str, str] = {}
    while option := _OPTION.match(text):
        name = option[1].lower()
        rest = text[option.end() :]
        if name in flags:
            given[name] = ""
            text = rest
        elif name in valued:
            given[name], text = [*rest.split(maxsplit=1), "", ""][:2]
        elif nearest := difflib.get_close_matches(name, [*flags, *valued], n=1, cutoff=0.8):
            raise InputError(f"There is no option `--{name}`. Did you mean `--{nearest[0]}`?")
        else:
            break
    return given, text
