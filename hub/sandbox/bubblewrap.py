"""The sandbox on Linux."""

import os
from collections.abc import Iterator
from pathlib import Path

from hub.sandbox.view import View, Visibility

PROGRAM = "bwrap"
MISSING = "bubblewrap is not installed. Install it, for example with `sudo apt install bubblewrap`."

_ISOLATION = ("--unshare-all", "--share-net", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


def arguments(view: View, cwd: Path) -> list[str]:
    return [*_ISOLATION, *_SYSTEM, *(str(word) for step in _steps(view) for word in step), "--chdir", str(cwd), "--"]


def explain(complaint: str) -> str:
    """Why a trial run failed, with what to do."""
    if any(sign in complaint.lower() for sign in ("namespace", "uid map", "permi")):
        return (
            f"This system does not let bubblewrap make user namespaces ({complaint}). On Ubuntu 24.04 and later, give "
            "bwrap an AppArmor profile that allows `userns`; in a container, allow nested namespaces. "
            "docs/sandbox.md has the steps."
        )
    return f"bubblewrap does not work here ({complaint}). See docs/sandbox.md for the usual fixes."


def _steps(view: View) -> Iterator[tuple[str | Path, ...]]:
    covered = []
    # A mount point cannot be renamed, so binding a folder onto itself pins it.
    for path, access in sorted((dict.fromkeys(view.pinned, Visibility.WRITE) | dict(view.rules)).items()):
        match access:
            case Visibility.READ:
                yield "--ro-bind", path, path
            case Visibility.WRITE:
                yield "--bind", path, path
            case Visibility.PRIVATE:
                yield "--tmpfs", path
            case Visibility.HIDDEN if path.is_dir():
                yield "--tmpfs", path
                covered.append(path)
            case Visibility.HIDDEN:
                yield "--ro-bind", os.devnull, path
    yield from (("--symlink", link.readlink(), link) for link in view.links)
    yield from (("--bind", source, target) for source, target in view.mounts)
    # A write to a hidden place must fail, and not seem to work and then vanish.
    yield from (("--remount-ro", path) for path in covered)
