"""Finds the agents and repositories on this machine, which `nightdesk init` offers."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from hub.settings.work import PRESETS

_USUAL_FOLDERS = ("", "src", "code", "dev", "git", "projects", "repos", "work", "Developer")
_MOST_REPOSITORIES = 15


def installed_agents() -> list[str]:
    return [name for name, program in PRESETS.items() if shutil.which(program)]


def current_repository() -> Path | None:
    """Returns the repository that holds the working directory. The user's home, which some keep in git, is not one."""
    here = Path.cwd()
    return next((path for path in (here, *here.parents) if _git_modified_at(path) and path != Path.home()), None)


def nearby_repositories() -> list[Path]:
    """Lists the current repository, and then the most recently used ones in the usual folders."""
    found: set[Path] = set()
    for folder in (Path.cwd(), *(Path.home() / name for name in _USUAL_FOLDERS)):
        with suppress(OSError):
            found |= {path for path in folder.iterdir() if not path.name.startswith(".") and _git_modified_at(path)}
    ordered = filter(None, [current_repository(), *sorted(found, key=_git_modified_at, reverse=True)])
    return list(dict.fromkeys(ordered))[:_MOST_REPOSITORIES]


def _git_modified_at(path: Path) -> float:
    """Returns 0 for a folder that is not a repository."""
    with suppress(OSError):
        return (path / ".git").stat().st_mtime
    return 0


def workspace_name_for(path: Path, taken: Collection[str]) -> str:
    """Derives a valid name from the folder's, with a number if that name is taken."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", path.name).strip("-_")[:60] or "work"
    candidates = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in candidates if name not in taken)
