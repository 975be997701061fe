"""What is on this machine to begin with."""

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
    """Not the user's home, which some keep in git for its settings."""
    here = Path.cwd()
    return next((path for path in (here, *here.parents) if _used_at(path) and path != Path.home()), None)


def nearby_repositories() -> list[Path]:
    """The current one, then the most recently used."""
    found: set[Path] = set()
    for folder in (Path.cwd(), *(Path.home() / name for name in _USUAL_FOLDERS)):
        with suppress(OSError):
            found |= {path for path in folder.iterdir() if not path.name.startswith(".") and _used_at(path)}
    ordered = filter(None, [current_repository(), *sorted(found, key=_used_at, reverse=True)])
    return list(dict.fromkeys(ordered))[:_MOST_REPOSITORIES]


def _used_at(path: Path) -> float:
    with suppress(OSError):
        return (path / ".git").stat().st_mtime
    return 0


def name_for(path: Path, taken: Collection[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", path.name).strip("-_")[:60] or "work"
    candidates = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in candidates if name not in taken)
