"""Matching file names by listing folders, within the budget."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from hub.execution.shell_analysis.limits import MAX_PATH, AnalysisBudget, Budget, UnresolvableError
from hub.execution.shell_analysis.marks import EVERY
from hub.execution.shell_analysis.paths import is_vital
from hub.execution.shell_analysis.place import CallLocation, real

MAGIC = re.compile(r"[*?]|\[[^/]{1,256}\]")
_CHARACTER_CLASS = re.compile(r"\[[^\[\]]*\[:\w+:\][^\]]*\]")
_INSTALLED = {".git", "node_modules", ".venv", "venv", ".tox"}
"""Folders that are full of links to toolchains, and so large that they would use up the search."""
_MAX_LINK_SEARCH = 5000


def match_glob(pattern: str, directory: Path, place: CallLocation, budget: Budget) -> list[str]:
    """Every name that a shell might give for the pattern. It errs towards more."""
    if len(pattern) > MAX_PATH:
        raise UnresolvableError(f"has a pattern of more than {MAX_PATH} characters")
    found = [""]
    components = pattern.split("/")
    for position, component in enumerate(components, 1):
        slash = "/" if position < len(components) else ""
        if MAGIC.search(component):
            found = [
                f"{start}{name}{slash}"
                for start in found
                for name in _match_names(component, real(directory / start), place, budget, last=not slash)
            ]
        else:
            found = [f"{start}{component}{slash}" for start in found]
    return found


def _match_names(component: str, folder: Path, place: CallLocation, budget: Budget, *, last: bool) -> list[str]:
    names = set()
    for entry in _entries(folder):
        budget.spend(AnalysisBudget.ENTRIES)
        if last or os.path.isdir(entry.path):  # noqa: PTH112
            names.add(entry.name)
    # A guarded folder is matched even if it is missing just now, and older shells match `..` with `.*`.
    names |= {guarded.name for guarded in place.guarded if guarded.parent == place.as_users(folder)}
    if not last:
        names.add("..")
    wanted = _CHARACTER_CLASS.sub("?", component).replace("[^", "[!")
    matches = sorted(n for n in names if fnmatchcase(n, wanted) and (wanted.startswith(".") or not n.startswith(".")))
    return [*matches, EVERY] if set(component) == {"*"} and is_vital(folder, place) else matches


def links_leaving(folder: Path, place: CallLocation) -> list[str]:
    """The symbolic links near the top of a folder of the workspace that lead out of the workspace."""
    links = (entry.path for entry in islice(_walk(folder), _MAX_LINK_SEARCH) if entry.is_symlink())
    return [link for link in links if not place.holds(real(link))]


def _walk(top: Path) -> Iterator[os.DirEntry[str]]:
    folders = [top]
    for folder in folders:
        for entry in _entries(folder):
            yield entry
            if entry.is_dir(follow_symlinks=False) and entry.name not in _INSTALLED:
                folders.append(Path(entry.path))


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError:
        return
