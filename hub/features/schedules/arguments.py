"""Parses the arguments of `!cron`, `!heartbeat`, `!nudge` and `!watch`."""

import re
from collections.abc import Collection

from hub.core.errors import InputError
from hub.core.markup import beginning

# Phones curl quotes, and turn two hyphens into a dash.
_WORD = re.compile(r""""([^"]*)"|[“„”«]([^“”»]*)[“”»]|'([^']*)'|[‘’]([^‘’]*)[‘’]|`([^`]*)`|(\S+)""")
_OPTION = re.compile(r"(?:--|—|–)([a-zA-Z][\w-]*)(?:=|\s+|$)")
_BARE_SCHEDULE = re.compile(
    r"(?:(?:every|in)(?:\s+(?:[\d.]+\s?(?:seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|[dhms]))+(?!\S))+"
    r"|at\s+(?:\d{4}-\d\d-\d\d[\sT])?\d\S*"
    r"|[\d*]\S*(?:\s+\S+){4})",
    re.IGNORECASE,
)


class Arguments:
    """This parser takes words and options off the front of a text. What is left is in `rest`, as it was written."""

    def __init__(self, text: str) -> None:
        self.rest = text.strip()

    def word(self) -> str:
        """Takes the next word, or the next quoted text without its quotes. Returns "" if nothing is left."""
        if not (match := _WORD.match(self.rest)):
            return ""
        self._skip(match.end())
        return match[match.lastindex or 0]

    def keyword(self, *choices: str) -> str:
        """Takes the next word only if it is one of the choices. Otherwise returns "" and takes nothing."""
        first = "".join(self.rest.split(None, 1)[:1]).lower()
        return self.word().lower() if first in choices else ""

    def schedule(self) -> str:
        """Takes a schedule, which may be several words with no quotes around them."""
        if not (match := _BARE_SCHEDULE.match(self.rest)):
            return self.word()
        self._skip(match.end())
        return match[0]

    def options(self, valued: Collection[str], flags: Collection[str] = ()) -> dict[str, object]:
        """Takes leading options: `--name VALUE` for those in `valued`, and `--name` alone for the flags."""
        found: dict[str, object] = {}
        while match := _OPTION.match(self.rest):
            self._skip(match.end())
            name = match[1].lower()
            if name in flags:
                found[name] = True
            elif name not in valued:
                known = ", ".join(f"`--{option}`" for option in (*valued, *flags))
                raise InputError(f"There is no option `--{beginning(name, 40)}`. These exist: {known}.")
            elif value := self.word():
                found[name] = value
            else:
                raise InputError(f"`--{name}` needs a value. Write one after it.")
        return found

    def _skip(self, length: int) -> None:
        self.rest = self.rest[length:].lstrip()
