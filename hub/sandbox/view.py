"""The file system as one sandboxed command sees it, whichever sandbox enforces that."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from hub.sandbox import places
from hub.sandbox.confinement import Confinement
from hub.sandbox.links import trace, within
from hub.sandbox.programs import Needs
from hub.settings.home import Home

_ROOT = Path("/")


class Visibility(Enum):
    READ = auto()
    WRITE = auto()
    HIDDEN = auto()
    PRIVATE = auto()
    """Empty, writable, and gone with the process."""


@dataclass(frozen=True)
class View:
    """Everything is read-only, except as the deepest rule above a path says."""

    rules: tuple[tuple[Path, Visibility], ...]
    """Parents come before what is in them."""
    links: tuple[Path, ...] = ()
    """Symbolic links in hidden places that lead to what is shown."""
    pinned: tuple[Path, ...] = ()
    """Writable folders that must keep their names."""
    mounts: tuple[tuple[Path, Path], ...] = ()


def plan_view(command: Sequence[str], cwd: Path, env: Mapping[str, str], confinement: Confinement, home: Home) -> View:
    plan = _Plan(home, confinement.writable)
    needs = Needs(cwd, env, plan.is_trusted).of(command)
    for path in dict.fromkeys((Path("/etc/resolv.conf"), *places.toolchains(), *needs)):
        plan.offer(path)
    for path in confinement.readable:
        plan.show(path)
    for path in confinement.frozen:
        plan.freeze(path)
    for source, target in confinement.mounts:
        plan.mount(source, target)
    return plan.view()


class _Plan:
    def __init__(self, home: Home, writable: Iterable[Path]) -> None:
        self._hub = home.root.resolve()
        self._secrets = _real(places.secret_places(home))
        self._links: set[Path] = set()
        self._pinned: set[Path] = set()
        self._mounts: list[tuple[Path, Path]] = []
        self._writable = [self._follow(path) for path in writable if _exists(path)]
        self._rules = dict.fromkeys((*_real(places.personal_places()), self._hub, *self._secrets), Visibility.HIDDEN)
        self._rules |= dict.fromkeys(_real(places.TEMPORARY), Visibility.PRIVATE)
        self._covers = list(self._rules)
        self._rules |= dict.fromkeys(self._writable, Visibility.WRITE)

    def is_trusted(self, path: Path) -> bool:
        """Whether no sandboxed process can have chosen where the path leads, or what it holds."""
        route = trace(path)
        return not any(within(step, self._writable) for step in (*route.links, route.end))

    def offer(self, path: Path) -> None:
        """Shows something that a program needs, unless that would uncover a hidden place."""
        if not _exists(path) or not self.is_trusted(path):
            return
        end = self._follow(path)
        if end in self._covers or not within(end, self._covers) or within(end, self._secrets):
            return
        self._rules[end] = Visibility.READ
        for name in places.CREDENTIAL_FILES:
            if _exists(secret := end / name) and not secret.is_symlink():
                self._rules.setdefault(secret, Visibility.HIDDEN)

    def show(self, path: Path) -> None:
        if _exists(path) and self.is_trusted(path):
            self._rules[self._follow(path)] = Visibility.READ

    def freeze(self, path: Path) -> None:
        end = trace(path).end
        if _exists(end) and within(end, self._writable):
            self._rules[end] = Visibility.READ

    def mount(self, source: Path, target: Path) -> None:
        if not _exists(source):
            return
        route = trace(target)
        if route.end == source.resolve():
            self._rules[self._follow(source)] = Visibility.WRITE
        elif not any(within(link, self._writable) for link in route.links):
            route.end.parent.mkdir(parents=True, exist_ok=True)
            self._mounts.append((source.resolve(), route.end))
            self._pin_parents(route.end)

    def view(self) -> View:
        kept = {_ROOT: Visibility.READ}
        for path in sorted(self._rules):
            if path != _ROOT and self._rules[path] is not _access(path, kept):
                kept[path] = self._rules[path]
                if kept[path] is not Visibility.WRITE:
                    # Under a renamed parent, the next process would find it unguarded.
                    self._pin_parents(path)
        links = [link for link in self._links if _access(link, kept) in (Visibility.HIDDEN, Visibility.PRIVATE)]
        pinned = [folder for folder in self._pinned if folder not in kept and _access(folder, kept) is Visibility.WRITE]
        del kept[_ROOT]
        return View(tuple(kept.items()), tuple(sorted(links)), tuple(sorted(pinned)), tuple(self._mounts))

    def _follow(self, path: Path) -> Path:
        route = trace(path)
        self._links.update(route.links)
        return route.end

    def _pin_parents(self, path: Path) -> None:
        self._pinned.update(folder for folder in path.parents if within(folder, self._writable))


def _access(path: Path, rules: Mapping[Path, Visibility]) -> Visibility:
    """What the rules above the path give it."""
    return next(rules[parent] for parent in path.parents if parent in rules)


def _exists(path: Path) -> bool:
    return os.access(path, os.F_OK)


def _real(paths: Iterable[Path]) -> list[Path]:
    return [real for path in dict.fromkeys(paths) if _exists(path) and (real := path.resolve()) != _ROOT]
