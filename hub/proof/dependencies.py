"""Copies installed packages from one tree into another. These functions block, so call them in a thread."""

import os
import shutil
from pathlib import Path

_FOLDER_NAMES = frozenset(("node_modules", "vendor", "bower_components", "__pypackages__"))
_FILES_WITH_ABSOLUTE_PATHS = (
    "bin/*",
    ".bin/*",
    "lib/python*/site-packages/*.pth",
    "lib/python*/site-packages/__editable__*.py",
)
_MAX_SCRIPT_BYTES = 2**20


def is_dependency_folder(path: Path) -> bool:
    return path.is_dir() and (path.name in _FOLDER_NAMES or (path / "pyvenv.cfg").is_file())


def copy_into_tree(name: str, source: Path, target: Path, installed_in: Path | None = None) -> bool:
    """Copies a file or folder, unless the target has one of that name, or a link would lead it elsewhere.

    Paths in scripts are rewritten from `installed_in` to the target. Returns whether anything was copied.
    """
    destination = target / name
    if os.path.lexists(destination) or not destination.parent.resolve().is_relative_to(target.resolve()):
        return False
    destination.parent.mkdir(parents=True, exist_ok=True)
    if not (source / name).is_dir():
        shutil.copy2(source / name, destination)
        return True
    shutil.copytree(source / name, destination, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    if is_dependency_folder(destination):
        _relocate(destination.resolve(), os.fsencode(installed_in or source), os.fsencode(target))
    return True


def _relocate(folder: Path, old: bytes, new: bytes) -> None:
    for file in (file for pattern in _FILES_WITH_ABSOLUTE_PATHS for file in folder.glob(pattern)):
        if file.resolve() == file and file.is_file() and file.stat().st_size <= _MAX_SCRIPT_BYTES:
            content = file.read_bytes()
            if old in content and b"\0" not in content:
                file.chmod(file.stat().st_mode | 0o200)
                file.write_bytes(content.replace(old, new))
