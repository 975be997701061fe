"""Resolving a path while keeping note of the symbolic links on the way."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_MOST_LINKS = 40


@dataclass(frozen=True)
class ResolvedPath:
    """Holds where a path really leads, and the symbolic links that were followed on the way."""

    end: Path
    links: tuple[Path, ...]


def resolve_with_links(path: Path) -> ResolvedPath:
    """Resolves the path. A loop of links ends at one of them, which then does not exist."""
    here = Path("/")
    ahead = list(reversed(path.absolute().parts[1:]))
    links: list[Path] = []
    while ahead:
        name = ahead.pop()
        step = here.parent if name == ".." else here / name
        if len(links) < _MOST_LINKS and os.path.islink(step):  # noqa: PTH114 (Path's raises in a closed folder)
            links.append(step)
            ahead += reversed(step.readlink().parts)
        else:
            here = step
    return ResolvedPath(here, tuple(links))


def within(path: Path, folders: Iterable[Path]) -> bool:
    """Returns whether the path is one of the folders, or lies inside one."""
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)
