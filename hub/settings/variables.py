"""Fills in `${NAME}` in the settings' strings."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from hub.core.errors import InputError
from hub.core.typography import INVISIBLE
from hub.settings.home import Home
from hub.settings.tables import KeyPath, key_error
from hub.settings.textfiles import read_text

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")

_NAME = re.compile(r"[\w.-]+")
_CURLY_QUOTED = re.compile(r"[^=]*=\s*[“”„‘’].*[“”‘’]\s*")
_INVISIBLE_AT_AN_END = re.compile(f"^[{INVISIBLE}]|(?<=[!-~])[{INVISIBLE}]++$")
"""At the end it matches only after ASCII, because after an emoji such a character is part of the emoji."""


class Variables:
    """Looks variables up in the environment and then in the home's `.env`, and notes which were used."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.from_file = dict(_assignments(home.dotenv)) if home.dotenv.exists() else {}
        self._values = self.from_file | dict(os.environ)
        self.used: dict[str, str] = {}

    def fill(self, value: Any, key: KeyPath = ()) -> Any:
        if isinstance(value, dict):
            return {name: self.fill(item, (*key, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, (*key, index)) for index, item in enumerate(value)]
        if isinstance(value, str):
            return _REFERENCE.sub(lambda reference: self._resolve(reference, key), value)
        return value

    def _resolve(self, reference: re.Match[str], key: KeyPath) -> str:
        escaped, name = reference.groups()
        if escaped:
            return f"${{{name}}}"
        if name not in self._values:
            advice = f"{name} is not set. Export it, or add the line {name}=… to {self._home.dotenv}."
            for_a_shell = f" To leave it to the shell, write ${reference[0]}." if "setup" in key else ""
            raise key_error(str(self._home.config), key, advice + for_a_shell)
        self.used[name] = self._values[name]
        return self._values[name]


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    """Yields the names and values in a dotenv file. A wrong line is never shown, as it may hold a token."""
    for name, value, (written, first_line), is_broken in parse_stream(io.StringIO(read_text(path))):
        line = first_line + written.removesuffix(written.lstrip()).count("\n")
        place = f"{path}, line {line}"
        if name is None and not is_broken:
            continue
        if _INVISIBLE_AT_AN_END.search(name or "") or _INVISIBLE_AT_AN_END.search(value or ""):
            raise InputError(f"{place}: An invisible character was pasted into it. Type the line again.")
        if name is None or value is None or not _NAME.fullmatch(name) or _CURLY_QUOTED.fullmatch(written):
            raise InputError(f'{place}: Write NAME=value, or NAME="value" with two straight quotes.')
        yield name, value
