"""Saved copies of the files that no branch holds: those of plain folders, and those that git ignores.

A content is stored once, under its SHA-256. A listing names the contents of one save, and is stored the same way.
Every call blocks.
"""

import hashlib
import json
import os
import re
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

_CHUNK = 2**20
_GRACE = 86400
"""For this many seconds a file is kept though nothing names it, because it is stored before its row is."""


class SavedEntry(NamedTuple):
    """One file, folder or link of a save."""

    kind: Literal["file", "folder", "link"]
    mode: int
    content: str
    """A file's digest, or a link's target."""


@dataclass(frozen=True)
class Listing:
    """The files of one save, by their names from the folder's top."""

    entries: dict[str, SavedEntry]
    is_complete: bool = True


class SavedFiles:
    """Stores contents and listings in a folder, each under its digest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise FileNotFoundError(digest)
        return self._folder / digest[:2] / digest

    def touch(self, digest: str) -> bool:
        """Marks the content as in use, and returns whether it is stored."""
        try:
            os.utime(self.path(digest))
        except FileNotFoundError:
            return False
        return True

    def put(self, source: BufferedIOBase) -> str:
        digest = hashlib.file_digest(source, "sha256").hexdigest()
        if self.touch(digest):
            return digest
        source.seek(0)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It is hashed again while it is copied, because the file may have changed in between.
        copied = hashlib.sha256()
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".draft") as draft:
            while chunk := source.read(_CHUNK):
                copied.update(chunk)
                draft.write(chunk)
            draft.flush()
            os.fsync(draft.fileno())
            target = self.path(copied.hexdigest())
            target.parent.mkdir(exist_ok=True)
            with suppress(FileExistsError):
                os.link(draft.name, target)
        return copied.hexdigest()

    def put_listing(self, listing: Listing) -> str:
        text = json.dumps({"entries": listing.entries, "is_complete": listing.is_complete}, sort_keys=True)
        return self.put(BytesIO(text.encode()))

    def listing(self, digest: str | None) -> Listing:
        """Returns a listing, which is empty for None. Raises FileNotFoundError if it is no longer kept."""
        if digest is None:
            return Listing({})
        stored = json.loads(self.path(digest).read_bytes())
        return Listing({name: SavedEntry(*entry) for name, entry in stored["entries"].items()}, stored["is_complete"])

    def remove_all_but(self, listings: Iterable[str]) -> int:
        """Keeps these listings, and the contents that they name. Returns how many files it removed."""
        kept = set(listings)
        for digest in list(kept):
            with suppress(FileNotFoundError):
                kept.update(entry.content for entry in self.listing(digest).entries.values())
        removed = 0
        for file in (*self._folder.glob("*/*"), *self._folder.glob("*.draft")):
            with suppress(FileNotFoundError):
                if file.name not in kept and file.stat().st_mtime < time.time() - _GRACE:
                    file.unlink()
                    removed += 1
        return removed
