"""One start of a program, as the function that judges it sees it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.findings import EffectCollector
from hub.execution.shell_analysis.limits import MAX_PATH, AnalysisBudget
from hub.execution.shell_analysis.marks import SOME, UNKNOWN, is_marked, joined
from hub.execution.shell_analysis.paths import PathAccess, locate, touch
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult

_SEARCH_PATHS = ("PATH", "HOME", "SHELL", "EDITOR", "VISUAL")


@dataclass(frozen=True)
class Input:
    text: str
    source: str
    """Where it comes from, for a person."""


class ShellWalker(Protocol):
    findings: EffectCollector

    def script(self, text: str, scope: Scope, stdin: Input | None) -> ScopeResult: ...
    def call_function(self, name: str, call: "Invocation") -> list[Scope]: ...
    def jump(self, scope: Scope) -> None: ...
    def nested(self) -> AbstractContextManager[None]: ...


@dataclass(frozen=True)
class Invocation:
    shell: ShellWalker
    scope: Scope
    subject: str
    stdin: Input | None
    name: str = ""
    args: list[str] = field(default_factory=list)

    @property
    def findings(self) -> EffectCollector:
        return self.shell.findings

    def note(self, kind: EffectKind, reason: str) -> None:
        """The reason gains the folder and the input, so that a remembered rule is bound to both."""
        place = self.findings.place
        directory = self.scope.directory
        if kind not in (EffectKind.READ, EffectKind.FORBIDDEN):
            if directory != place.root:
                reason += f" (in {place.show(directory) if directory else UNKNOWN})"
            if self.stdin:
                reason += f" (fed by {self.stdin.source})"
        self.findings.add(kind, reason, self.subject)

    def runs(self, reason: str = "") -> None:
        self.note(EffectKind.COMMAND, reason or f"runs {self.name}")

    def unresolved(self, reason: str) -> None:
        self.note(EffectKind.UNRESOLVED, reason)

    def known_as(self, words: list[str]) -> None:
        """Lets deny rules see the command without its wrappers, assignments and redirects."""
        self.findings.add(EffectKind.READ, "only reads", joined(words))

    def touch(self, access: PathAccess, *names: str) -> None:
        self.findings.budget.spend(AnalysisBudget.WORDS, len(names))
        for name in names:
            effect = touch(name, access, self.scope.directory, self.findings.place)
            if effect.kind is not EffectKind.READ:
                self.note(EffectKind.COMMAND if effect.kind is EffectKind.EDIT else effect.kind, effect.reason)
            if access in (PathAccess.DELETE, PathAccess.UPSET) and (path := locate(name, self.scope.directory)):
                self.findings.removed.add(path)
            elif name.rpartition("/")[2] == SOME and access is not PathAccess.LIST:
                self.follow_links(access, name.removesuffix(SOME) or ".")

    def follow_links(self, access: PathAccess, *folders: str) -> None:
        for folder in folders:
            path = locate(folder, self.scope.directory)
            if path and self.findings.place.holds(path):
                self.touch(access, *self.findings.links_leaving(path))

    def mention(self, *words: str) -> None:
        """Judges words that may or may not be paths. `/api/users` is not one unless the machine has `/api`."""
        for word in words:
            value = word.partition("=")[2] if "=" in word.partition("/")[0] else word
            if value.startswith("-") and not value.startswith("--"):
                value = value[2:]
            value = value.removeprefix("@").removeprefix("file://")
            if value.startswith("~/") and value != word and " " not in value:
                value = self.scope.value("HOME") + value[1:]
            value = value.partition(UNKNOWN)[0]
            if not value or "\n" in value or len(value) > MAX_PATH:
                continue
            top = "/" + value.lstrip("/").partition("/")[0]
            is_path = not value.startswith("/") or (top != "/" and os.path.lexists(top))
            path = locate(value, self.scope.directory)
            if path and (is_path or self.findings.place.guard_over(path)):
                self.touch(PathAccess.USE, value)

    def assign(self, assignment: str, *, exported: bool) -> None:
        name, _, value = assignment.partition("=")
        self.findings.assigned(name, value, self.subject, exported=exported)
        if exported and not name.endswith(_SEARCH_PATHS):
            self.mention(value)
        if name in ("GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_EDITOR", "PAGER", "PROMPT_COMMAND"):
            self.script(value)

    def script(self, text: str) -> ScopeResult:
        if UNKNOWN in text:
            self.unresolved("runs text that cannot be told without running it")
        elif is_marked(text):
            self.runs("runs text that holds the names of files")
        return self.shell.script(text, self.scope, self.stdin)

    def within(self, folder: str) -> "Invocation":
        self.touch(PathAccess.LIST, folder)
        return replace(self, scope=self.scope.enter(locate(folder, self.scope.directory)))

    def prints(self, output: str) -> ScopeResult:
        return ScopeResult.either([self.scope], output)


Judge = Callable[[Invocation], ScopeResult | None]
"""Notes a program's effects. None means that the shell's state stays and that the output is unknown."""


def table(judges: dict[str, Judge]) -> dict[str, Judge]:
    """Each key is one or more names, with spaces between."""
    return {name: judge for names, judge in judges.items() for name in names.split()}


def names_below(folders: list[str]) -> str:
    """The output of a program that lists the files in these folders."""
    return "".join(f"{folder.rstrip('/')}/{SOME}\n" if folder else f"{UNKNOWN}\n" for folder in folders or ["."])
