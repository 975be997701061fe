"""Puts a tree's data files back as its set-up left them. Its methods block.

The work's checks may change the data, and the base runs none of them. Controls must meet the same data in both.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hub.proof.dependencies import is_dependency_folder

_DATABASES = tuple(kind + part for kind in (".db", ".sqlite", ".sqlite3") for part in ("", "-wal", "-shm"))
_TEXT_FILES = (".json", ".jsonl", ".csv")
_MAX_BYTES = 50_000_000


class DataFiles:
    """This holds the content of a tree's databases and data files. Past the limit, a file is left as it is.

    Make it before anything runs in the tree. It works outside the sandbox, so it never follows a link that came later.
    """

    def __init__(self, tree: Path) -> None:
        self._tree = tree.resolve()
        self._folders: set[Path] = set()
        self._contents: dict[Path, bytes] = {}
        self._too_large: set[Path] = set()

    def note(self) -> None:
        """Call it after the set-up, before the app starts."""
        room = _MAX_BYTES
        for folder, files in self._walk():
            self._folders.add(folder)
            for file in files:
                try:
                    fits = file.stat().st_size <= room and _database_of(file) not in self._too_large
                    content = file.read_bytes() if fits else None
                except OSError:
                    content = None
                if content is None:
                    self._too_large.add(file)
                else:
                    self._contents[file] = content
                    room -= len(content)

    def restore(self) -> None:
        """Call it while the app is not running. In a folder that the app made, only databases count as data."""
        for folder, files in self._walk():
            for file in files:
                is_known = file in self._contents or {file, _database_of(file)} & self._too_large
                if not is_known and (folder in self._folders or file.name.endswith(_DATABASES)):
                    with suppress(OSError):
                        file.unlink()
        for file, content in self._contents.items():
            with suppress(OSError):
                if file.resolve() == file and not (file.is_file() and file.read_bytes() == content):
                    # The file is replaced, and not written to, since it may be a hard link to one outside the tree.
                    file.unlink(missing_ok=True)
                    file.write_bytes(content)

    def _walk(self) -> Iterator[tuple[Path, list[Path]]]:
        if self._tree.resolve() != self._tree:
            return
        for parent, folders, names in os.walk(self._tree):
            folder = Path(parent)
            folders[:] = (name for name in folders if name != ".git" and not is_dependency_folder(folder / name))
            # A hidden folder's text files are a tool's cache.
            is_hidden = any(part.startswith(".") for part in folder.relative_to(self._tree).parts)
            endings = _DATABASES if is_hidden else _DATABASES + _TEXT_FILES
            files = (folder / name for name in sorted(names) if name.endswith(endings))
            yield folder, [file for file in files if file.is_file() and not file.is_symlink()]


def _database_of(file: Path) -> Path:
    return file.with_name(file.name.removesuffix("-wal").removesuffix("-shm"))
