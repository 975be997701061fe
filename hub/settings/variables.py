"""`${NAME}` in the settings' strings."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from hub.core.errors import InputError
from hub.settings.home import Home
from hub.settings.tables import KeyPath, key_error
from hub.settings.textfiles import read_text

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


class Variables:
    """The environment, and then `.env` in the home."""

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
            cure = f"{name} is not set. Export it, or add the line {name}=… to {self._home.dotenv}."
            for_a_shell = f" To leave it to the shell, write ${reference[0]}." if "setup" in key else ""
            raise key_error(str(self._home.config), key, cure + for_a_shell)
        self.used[name] = self._values[name]
        return self._values[name]


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    """A line that is wrong is never shown, as it may hold a token."""
    for name, value, (written, first_line), is_broken in parse_stream(io.StringIO(read_text(path))):
        if is_broken or re.fullmatch(r"[^=]*=\s*[“”„‘’].*[“”‘’]\s*", written if name else ""):
            line = first_line + written.removesuffix(written.lstrip()).count("\n")
            raise InputError(f'{path}, line {line}: Write NAME=value, or NAME="value" with two straight quotes.')
        if name and value is not None:
            yield name, value
