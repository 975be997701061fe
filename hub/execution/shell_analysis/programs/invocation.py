"""Defines what a program's analyzer is given, and how it records effects."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.collector import EffectCollector
from hub.execution.shell_analysis.limits import MAX_PATH, WorkKind
from hub.execution.shell_analysis.paths import PathAccess, assess_path, resolve_path
from hub.execution.shell_analysis.placeholders import SOME_NAME, UNKNOWN, has_placeholder, join_for_display
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult

_SEARCH_PATHS = ("PATH", "HOME", "SHELL", "EDITOR", "VISUAL")


@dataclass(frozen=True)
class StandardInput:
    """This is a program's standard input."""

    text: str
    source: str
    """This tells a person where the input comes from."""


class ShellWalker(Protocol):
    """This is the part of `Walker` that analyzers use. It is a protocol to avoid an import cycle."""

    collector: EffectCollector

    def follow_script(self, text: str, scope: Scope, stdin: StandardInput | None) -> ScopeResult: ...
    def call_function(self, name: str, call: "Invocation") -> list[Scope]: ...
    def jump(self, scope: Scope) -> None: ...
    def nested(self) -> AbstractContextManager[None]: ...


@dataclass(frozen=True)
class Invocation:
    """This is one start of a program, with its arguments and the shell's state.

    `subject` is the command as a person sees it in each effect.
    """

    shell: ShellWalker
    scope: Scope
    subject: str
    stdin: StandardInput | None
    name: str = ""
    args: list[str] = field(default_factory=list)

    @property
    def collector(self) -> EffectCollector:
        return self.shell.collector

    def record(self, kind: EffectKind, reason: str) -> None:
        """Records an effect.

        The folder and the input are added to the reason, so a remembered rule is bound to both.
        """
        location = self.collector.location
        directory = self.scope.directory
        if kind not in (EffectKind.READ, EffectKind.FORBIDDEN):
            if directory != location.root:
                reason += f" (in {location.display_path(directory) if directory else UNKNOWN})"
            if self.stdin:
                reason += f" (fed by {self.stdin.source})"
        self.collector.add(kind, reason, self.subject)

    def record_command(self, reason: str = "") -> None:
        self.record(EffectKind.COMMAND, reason or f"runs {self.name}")

    def record_unresolved(self, reason: str) -> None:
        self.record(EffectKind.UNRESOLVED, reason)

    def record_unwrapped(self, words: list[str]) -> None:
        """Lets deny rules see the command without its wrappers, assignments and redirects."""
        self.collector.add(EffectKind.READ, "only reads", join_for_display(words))

    def record_access(self, access: PathAccess, *names: str) -> None:
        """Records the effect of accessing each path. A read inside the workspace needs no effect of its own."""
        self.collector.budget.spend(WorkKind.WORDS, len(names))
        for name in names:
            effect = assess_path(name, access, self.scope.directory, self.collector.location)
            if effect.kind is not EffectKind.READ:
                self.record(EffectKind.COMMAND if effect.kind is EffectKind.EDIT else effect.kind, effect.reason)
            if access in (PathAccess.DELETE, PathAccess.CHANGE_TREE) and (
                path := resolve_path(name, self.scope.directory)
            ):
                self.collector.removed.add(path)
            elif name.rpartition("/")[2] == SOME_NAME and access is not PathAccess.LIST:
                self.follow_links(access, name.removesuffix(SOME_NAME) or ".")

    def follow_links(self, access: PathAccess, *folders: str) -> None:
        """Records the same access for the links in these folders that lead out of the workspace."""
        for folder in folders:
            path = resolve_path(folder, self.scope.directory)
            if path and self.collector.location.contains(path):
                self.record_access(access, *self.collector.outward_links(path))

    def check_possible_paths(self, *words: str) -> None:
        """Checks words that may or may not be paths. `/api/users` counts as one only if the machine has `/api`."""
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
            path = resolve_path(value, self.scope.directory)
            if path and (is_path or self.collector.location.protected_parent(path)):
                self.record_access(PathAccess.USE, value)

    def assign(self, assignment: str, *, exported: bool) -> None:
        """Records the effects of a `NAME=VALUE`, including those of a path or a command in the value."""
        name, _, value = assignment.partition("=")
        self.collector.check_assignment(name, value, self.subject, exported=exported)
        if exported and not name.endswith(_SEARCH_PATHS):
            self.check_possible_paths(value)
        if name in ("GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_EDITOR", "PAGER", "PROMPT_COMMAND"):
            self.follow_script(value)

    def follow_script(self, text: str) -> ScopeResult:
        """Analyzes text that the program runs as a shell script."""
        if UNKNOWN in text:
            self.record_unresolved("runs text that cannot be told without running it")
        elif has_placeholder(text):
            self.record_command("runs text that holds the names of files")
        return self.shell.follow_script(text, self.scope, self.stdin)

    def in_folder(self, folder: str) -> "Invocation":
        """Returns this invocation as it would be after a change to the folder."""
        self.record_access(PathAccess.LIST, folder)
        return replace(self, scope=self.scope.enter(resolve_path(folder, self.scope.directory)))

    def prints(self, output: str) -> ScopeResult:
        """Returns the result of a program that prints this and leaves the shell's state as it is."""
        return ScopeResult.any_status([self.scope], output)


ProgramAnalyzer = Callable[[Invocation], ScopeResult | None]
"""An analyzer records a program's effects.

It returns None if the shell's state is unchanged and the output is unknown.
"""


def by_program_name(analyzers: dict[str, ProgramAnalyzer]) -> dict[str, ProgramAnalyzer]:
    """Expands each key, which is one or more names separated by spaces, to one entry for each name."""
    return {name: analyzer for names, analyzer in analyzers.items() for name in names.split()}


def names_below(folders: list[str]) -> str:
    """Returns the output of a program that lists the files in these folders, with placeholders for the names."""
    return "".join(f"{folder.rstrip('/')}/{SOME_NAME}\n" if folder else f"{UNKNOWN}\n" for folder in folders or ["."])
