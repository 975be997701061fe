"""Matches file name patterns by listing folders, within the analysis budget."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from hub.execution.shell_analysis.limits import MAX_PATH, AnalysisBudget, UnresolvableError, WorkKind
from hub.execution.shell_analysis.location import CallLocation, real_path
from hub.execution.shell_analysis.paths import is_vital
from hub.execution.shell_analysis.placeholders import ALL_ENTRIES

GLOB_SYNTAX = re.compile(r"[*?]|\[[^/]{1,256}\]")
_CHARACTER_CLASS = re.compile(r"\[[^\[\]]*\[:\w+:\][^\]]*\]")
_SKIPPED_FOLDERS = {".git", "node_modules", ".venv", "venv", ".tox"}
"""These folders are skipped. They are full of links to toolchains, and would use up the search limit."""
_MAX_LINK_SEARCH = 5000


def match_glob(pattern: str, directory: Path, location: CallLocation, budget: AnalysisBudget) -> list[str]:
    """Returns every name that a shell might expand the pattern to. When in doubt, it returns more."""
    if len(pattern) > MAX_PATH:
        raise UnresolvableError(f"has a pattern of more than {MAX_PATH} characters")
    found = [""]
    components = pattern.split("/")
    for position, component in enumerate(components, 1):
        slash = "/" if position < len(components) else ""
        if GLOB_SYNTAX.search(component):
            found = [
                f"{start}{name}{slash}"
                for start in found
                for name in _match_names(component, real_path(directory / start), location, budget, is_last=not slash)
            ]
        else:
            found = [f"{start}{component}{slash}" for start in found]
    return found


def _match_names(
    component: str, folder: Path, location: CallLocation, budget: AnalysisBudget, *, is_last: bool
) -> list[str]:
    names = set()
    for entry in _entries(folder):
        budget.spend(WorkKind.ENTRIES)
        if is_last or os.path.isdir(entry.path):  # noqa: PTH112
            names.add(entry.name)
    # A protected folder is matched even if it does not exist now. Older shells also match `..` with `.*`.
    names |= {path.name for path in location.protected_folders if path.parent == location.in_user_home(folder)}
    if not is_last:
        names.add("..")
    pattern = _CHARACTER_CLASS.sub("?", component).replace("[^", "[!")
    if not pattern.startswith("."):
        names = {name for name in names if not name.startswith(".")}
    matches = sorted(name for name in names if fnmatchcase(name, pattern))
    if set(component) == {"*"} and is_vital(folder, location):
        matches.append(ALL_ENTRIES)
    return matches


def outward_links(folder: Path, location: CallLocation) -> list[str]:
    """Returns the symbolic links in a folder that lead out of the workspace.

    It searches from the top, up to a limit.
    """
    links = (entry.path for entry in islice(_walk(folder), _MAX_LINK_SEARCH) if entry.is_symlink())
    return [link for link in links if not location.contains(real_path(link))]


def _walk(top: Path) -> Iterator[os.DirEntry[str]]:
    folders = [top]
    for folder in folders:
        for entry in _entries(folder):
            yield entry
            if entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED_FOLDERS:
                folders.append(Path(entry.path))


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError:
        return
