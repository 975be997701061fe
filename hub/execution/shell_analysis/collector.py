"""Collects the effects that the analysis of one command finds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind
from hub.execution.shell_analysis.globs import outward_links
from hub.execution.shell_analysis.limits import AnalysisBudget
from hub.execution.shell_analysis.location import CallLocation
from hub.execution.shell_analysis.placeholders import UNKNOWN, for_display
from hub.execution.shell_analysis.shell.scope import Scope

_HIDDEN_COMMAND = re.compile(r"\w\[[^\]]{0,200}(\$\(|`)")
"""Shell arithmetic runs a command substitution inside a subscript, even if the substitution was quoted."""
_HARMLESS_ASSIGNMENT = re.compile(
    r"(LC_\w+|LANG|LANGUAGE|TZ|TERM|COLUMNS|LINES|CI|(NO|FORCE)_COLOR|CLICOLOR\w*|GREP_COLORS?|LS_COLORS)=[\w.@:;=/+-]*"
    r"|(GIT_)?PAGER=(cat)?|GIT_(OPTIONAL_LOCKS|TERMINAL_PROMPT)=\d|IFS=.*",
    re.DOTALL,
)
_SENSITIVE_VARIABLE = re.compile(
    r"(\w*PATH|HOME|ENV|SHELL\w*|BASH\w*|PS\d|PROMPT_COMMAND|GLOBIGNORE|TMPDIR|EDITOR|VISUAL|\w*PAGER|LESS\w*|\w*_proxy"
    r"|\w*_PROXY|\w*_OPT\w*|\w*_CONFIG\w*|(LD|DYLD|GIT|XDG|SSH|PYTHON|NODE|PERL|RUBY)\w*|path)"
)
"""These variables change what a program does, and are likely to be exported already."""


class EffectCollector:
    """This holds the effects found so far, and the other state that all parts of one analysis share."""

    def __init__(self, location: CallLocation) -> None:
        self.location = location
        self.budget = AnalysisBudget()
        self.outward_links = cache(partial(outward_links, location=location))
        self.created: set[Path] = set()
        """An earlier part of the command creates these folders."""
        self.removed: set[Path] = set()
        self._effects: dict[Effect, None] = {}
        self._command_logs: list[dict[str, None]] = []

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(self._effects)

    def add(self, kind: EffectKind, reason: str, subject: str) -> None:
        self._effects[Effect(kind, for_display(reason), for_display(subject))] = None

    def log_command(self, command: str) -> None:
        for commands in self._command_logs:
            commands[command] = None

    @contextmanager
    def logging_commands(self) -> Iterator[dict[str, None]]:
        """Collects, in order, the commands that run while the block is open."""
        self._command_logs.append({})
        try:
            yield self._command_logs[-1]
        finally:
            self._command_logs.pop()

    def check_arithmetic(self, expression: str, scope: Scope, subject: str) -> None:
        """Checks text that the shell reads as arithmetic, or as a variable name with a subscript."""
        values = [scope.variables.get(name, "") for name in re.findall(r"\w+", expression)]
        if _HIDDEN_COMMAND.search(expression):
            self.add(EffectKind.UNRESOLVED, "hides a command in a subscript", subject)
        elif any(UNKNOWN in text for text in (expression, *values)):
            self.add(EffectKind.COMMAND, "calculates with unknown text, which can hold a command", subject)

    def check_assignment(self, name: str, value: str, subject: str, *, exported: bool) -> None:
        """Records an effect if the assignment could run code or change what a program does."""
        if _HIDDEN_COMMAND.search(value):
            self.add(EffectKind.UNRESOLVED, f"puts text in {name} that arithmetic would run", subject)
        elif name == "CDPATH" and value:
            self.add(EffectKind.UNRESOLVED, "changes where cd leads", subject)
        elif (exported or _SENSITIVE_VARIABLE.fullmatch(name)) and not _HARMLESS_ASSIGNMENT.fullmatch(
            f"{name}={value}"
        ):
            self.add(EffectKind.COMMAND, f"sets {name}, which can change what a program does", subject)
