"""All that one assessment has found so far."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hub.core.toolcalls import Effect, EffectKind
from hub.effects.limits import Budget
from hub.effects.marks import readable
from hub.effects.place import Place
from hub.effects.shell.expansion import HIDDEN_COMMAND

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


class Findings:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.budget = Budget()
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
        for subjects in self._watchers:
            subjects[subject] = None

    @contextmanager
    def watching(self) -> Iterator[dict[str, None]]:
        """Collects the subjects that are added meanwhile, in order."""
        self._watchers.append({})
        try:
            yield self._watchers[-1]
        finally:
            self._watchers.pop()

    def assigned(self, name: str, value: str, subject: str, *, exported: bool) -> None:
        if HIDDEN_COMMAND.search(value):
            self.add(EffectKind.UNRESOLVED, f"puts text in {name} that arithmetic would run", subject)
        elif name == "CDPATH" and value:
            self.add(EffectKind.UNRESOLVED, "changes where cd leads", subject)
        elif (exported or _STEERING.fullmatch(name)) and not _HARMLESS.fullmatch(f"{name}={value}"):
            self.add(EffectKind.COMMAND, f"sets {name}, which can change what a program does", subject)
