"""Models the state of the shell, of which several may be possible at one point of a command."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hub.execution.shell_analysis.limits import MAX_SCOPES
from hub.execution.shell_analysis.placeholders import UNKNOWN

BLANKS = " \t\n"


@dataclass(frozen=True)
class Scope:
    """A scope is one state that the shell may be in: its folder, its variables and its arguments."""

    directory: Path | None
    """This is the current folder, or None if it cannot be known."""
    variables: Mapping[str, str]
    arguments: tuple[str, ...] = (UNKNOWN,)
    """These are `$1` and the arguments after it."""
    directory_stack: tuple[Path | None, ...] = ()
    """This is the stack that `pushd` and `popd` use."""
    exported: frozenset[str] = frozenset()

    def value(self, name: str) -> str:
        """Returns a variable, or one of the arguments `$1` to `$999`. An argument that was not given is empty."""
        is_argument = name.isdigit() and name != "0" and len(name) < 4
        if is_argument and UNKNOWN not in self.arguments:
            position = int(name)
            return self.arguments[position - 1] if 1 <= position <= len(self.arguments) else ""
        return self.variables.get(name, UNKNOWN)

    def assign(self, values: Mapping[str, str]) -> "Scope":
        return replace(self, variables={**self.variables, **values})

    def export(self, values: Mapping[str, str]) -> "Scope":
        return replace(self.assign(values), exported=self.exported.union(values))

    def for_new_shell(self, arguments: tuple[str, ...]) -> "Scope":
        inherited = {name: self.value(name) for name in self.exported} | {"IFS": BLANKS}
        return Scope(self.directory, inherited, arguments, exported=self.exported)

    def enter(self, directory: Path | None) -> "Scope":
        moved = self.assign({"OLDPWD": self.value("PWD"), "PWD": str(directory or UNKNOWN)})
        return replace(moved, directory=directory)


@dataclass(frozen=True)
class ScopeResult:
    """This holds the states that a command may leave when it succeeds and when it fails, and what it prints."""

    succeeded: list[Scope]
    failed: list[Scope]
    output: str = UNKNOWN

    @classmethod
    def any_status(cls, scopes: list[Scope], output: str = UNKNOWN) -> "ScopeResult":
        """Makes the result of a command that may succeed or fail in each of these states."""
        return cls(scopes, scopes, output)

    @property
    def scopes(self) -> list[Scope]:
        return unique_scopes(self.succeeded + self.failed)


def unique_scopes(scopes: Iterable[Scope]) -> list[Scope]:
    """Removes duplicates. If too many scopes remain, they are merged into one."""
    candidates = list(scopes)
    kept: list[Scope] = []
    for scope in candidates:
        if scope not in kept:
            kept.append(scope)
        if len(kept) > MAX_SCOPES:
            return [merge_scopes(candidates)]
    return kept


def merge_scopes(scopes: list[Scope]) -> Scope:
    """Returns one scope that knows only what all the scopes agree on. It forgets the stack of `pushd`."""
    first = scopes[0]
    names = {name for scope in scopes for name in scope.variables}
    same_directory = all(scope.directory == first.directory for scope in scopes)
    same_arguments = all(scope.arguments == first.arguments for scope in scopes)
    variables = {}
    for name in names:
        values = {scope.value(name) for scope in scopes}
        variables[name] = first.value(name) if len(values) == 1 else UNKNOWN
    return Scope(
        first.directory if same_directory else None,
        variables,
        first.arguments if same_arguments else (UNKNOWN,),
        exported=first.exported.intersection(*(scope.exported for scope in scopes)),
    )
