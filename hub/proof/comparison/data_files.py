"""Puts a tree's data files back as its set-up left them. Its methods block.

The work's checks may change the data, and the base runs none of them. Controls must meet the same data in both.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hub.proof.dependencies import is_dependency_folder

_DATABASES = (".db", ".sqlite", ".sqlite3")
_ENDINGS = (*(kind + part for kind in _DATABASES for part in ("", "-wal", "-shm")), ".json", ".jsonl", ".csv")
_MAX_BYTES = 50_000_000


class DataFiles:
    """This holds the content of a tree's databases and data files. Past the limit, a file is left as it is."""

    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self._folders: set[Path] = set()
        self._contents: dict[Path, bytes | None] = {}
        room = _MAX_BYTES
        for folder, files in _data_files(tree):
            self._folders.add(folder)
            for file in files:
                self._contents[file] = None
                with suppress(OSError):
                    if file.stat().st_size <= room:
                        content = self._contents[file] = file.read_bytes()
                        room -= len(content)

    def restore(self) -> None:
        """Call it while the app is not running. A folder that the app made is its build, and is left alone."""
        for folder, files in _data_files(self._tree):
            for file in files:
                with suppress(OSError):
                    self._restore(file, is_in_known_folder=folder in self._folders)

    def _restore(self, file: Path, is_in_known_folder: bool) -> None:
        if file in self._contents:
            content = self._contents[file]
            if content is not None and file.read_bytes() != content:
                # The file is replaced, and not written to, since it may be a hard link to one outside the tree.
                file.unlink()
                file.write_bytes(content)
            return
        database = file.with_name(file.name.removesuffix("-wal").removesuffix("-shm"))
        belongs_to_a_large_one = self._contents.get(database, b"") is None
        if (is_in_known_folder or database.suffix in _DATABASES) and not belongs_to_a_large_one:
            file.unlink()


def _data_files(tree: Path) -> Iterator[tuple[Path, list[Path]]]:
    for parent, folders, names in os.walk(tree):
        folder = Path(parent)
        folders[:] = (name for name in folders if not (name.startswith(".") or is_dependency_folder(folder / name)))
        files = (folder / name for name in names if name.endswith(_ENDINGS))
        yield folder, [file for file in files if file.is_file() and not file.is_symlink()]
