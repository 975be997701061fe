"""All that one assessment has found so far."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind
from hub.execution.shell_analysis.globs import links_leaving
from hub.execution.shell_analysis.limits import Budget
from hub.execution.shell_analysis.marks import UNKNOWN, readable
from hub.execution.shell_analysis.place import CallLocation
from hub.execution.shell_analysis.shell.scope import Scope

_HIDDEN_COMMAND = re.compile(r"\w\[[^\]]{0,200}(\$\(|`)")
"""Arithmetic runs a substitution in a subscript even where it was quoted."""
_HARMLESS = re.compile(
    r"(LC_\w+|LANG|LANGUAGE|TZ|TERM|COLUMNS|LINES|CI|(NO|FORCE)_COLOR|CLICOLOR\w*|GREP_COLORS?|LS_COLORS)=[\w.@:;=/+-]*"
    r"|(GIT_)?PAGER=(cat)?|GIT_(OPTIONAL_LOCKS|TERMINAL_PROMPT)=\d|IFS=.*",
    re.DOTALL,
)
_STEERING = re.compile(
    r"(\w*PATH|HOME|ENV|SHELL\w*|BASH\w*|PS\d|PROMPT_COMMAND|GLOBIGNORE|TMPDIR|EDITOR|VISUAL|\w*PAGER|LESS\w*|\w*_proxy"
    r"|\w*_PROXY|\w*_OPT\w*|\w*_CONFIG\w*|(LD|DYLD|GIT|XDG|SSH|PYTHON|NODE|PERL|RUBY)\w*|path)"
)
"""Variables that are likely to be exported already, and that change what a program does."""


class EffectCollector:
    def __init__(self, place: CallLocation) -> None:
        self.place = place
        self.budget = Budget()
        self.links_leaving = cache(partial(links_leaving, place=place))
        self.made: set[Path] = set()
        """Folders that an earlier part of the command creates."""
        self.removed: set[Path] = set()
        self._effects: dict[Effect, None] = {}
        self._watchers: list[dict[str, None]] = []

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(self._effects)

    def add(self, kind: EffectKind, reason: str, subject: str) -> None:
        self._effects[Effect(kind, readable(reason), readable(subject))] = None

    def ran(self, command: str) -> None:
        for commands in self._watchers:
            commands[command] = None

    @contextmanager
    def watching(self) -> Iterator[dict[str, None]]:
        """Collects the commands that run meanwhile, in order."""
        self._watchers.append({})
        try:
            yield self._watchers[-1]
        finally:
            self._watchers.pop()

    def calculated(self, expression: str, scope: Scope, subject: str) -> None:
        """For text that the shell takes as arithmetic, or as the name of a variable with a subscript."""
        values = [scope.variables.get(name, "") for name in re.findall(r"\w+", expression)]
        if _HIDDEN_COMMAND.search(expression):
            self.add(EffectKind.UNRESOLVED, "hides a command in a subscript", subject)
        elif any(UNKNOWN in text for text in (expression, *values)):
            self.add(EffectKind.COMMAND, "calculates with unknown text, which can hold a command", subject)

    def assigned(self, name: str, value: str, subject: str, *, exported: bool) -> None:
        if _HIDDEN_COMMAND.search(value):
            self.add(EffectKind.UNRESOLVED, f"puts text in {name} that arithmetic would run", subject)
        elif name == "CDPATH" and value:
            self.add(EffectKind.UNRESOLVED, "changes where cd leads", subject)
        elif (exported or _STEERING.fullmatch(name)) and not _HARMLESS.fullmatch(f"{name}={value}"):
            self.add(EffectKind.COMMAND, f"sets {name}, which can change what a program does", subject)
