"""One state that the shell may be in, and the states that a command may leave."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hub.execution.shell_analysis.limits import MAX_SCOPES
from hub.execution.shell_analysis.marks import UNKNOWN

BLANKS = " \t\n"


@dataclass(frozen=True)
class Scope:
    directory: Path | None
    """None where it cannot be told."""
    variables: Mapping[str, str]
    arguments: tuple[str, ...] = (UNKNOWN,)
    """`$1` and onwards."""
    earlier: tuple[Path | None, ...] = ()
    """The stack of `pushd`."""
    exported: frozenset[str] = frozenset()

    def value(self, name: str) -> str:
        if name.isdigit() and name != "0" and len(name) < 4 and UNKNOWN not in self.arguments:
            return "".join(self.arguments[int(name) - 1 : int(name)])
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
    succeeded: list[Scope]
    failed: list[Scope]
    output: str = UNKNOWN

    @classmethod
    def either(cls, scopes: list[Scope], output: str = UNKNOWN) -> "ScopeResult":
        return cls(scopes, scopes, output)

    @property
    def scopes(self) -> list[Scope]:
        return distinct(self.succeeded + self.failed)


def distinct(scopes: Iterable[Scope]) -> list[Scope]:
    candidates = list(scopes)
    kept: list[Scope] = []
    for scope in candidates:
        if scope not in kept:
            kept.append(scope)
        if len(kept) > MAX_SCOPES:
            return [merged(candidates)]
    return kept


def merged(scopes: list[Scope]) -> Scope:
    """One scope that knows only what all of them agree on."""
    first = scopes[0]
    names = {name for scope in scopes for name in scope.variables}
    return Scope(
        first.directory if all(scope.directory == first.directory for scope in scopes) else None,
        {name: first.value(name) if len({scope.value(name) for scope in scopes}) == 1 else UNKNOWN for name in names},
        first.arguments if all(scope.arguments == first.arguments for scope in scopes) else (UNKNOWN,),
        exported=first.exported.intersection(*(scope.exported for scope in scopes)),
    )
