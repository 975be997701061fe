"""Bulk data, such as patches and pictures, in files named by their content."""

import asyncio
import hashlib
import os
import re
import tempfile
from pathlib import Path

from hub.core.errors import InputError


class Blobs:
    """Stores bulk data in files. A blob's id is the SHA-256 of its content."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def put(self, data: bytes) -> str:
        """Returns the id once the data is on disk, so that a row may name it."""
        return await asyncio.to_thread(self._write, data)

    async def get(self, blob: str) -> bytes:
        return await asyncio.to_thread(self.path(blob).read_bytes)

    def path(self, blob: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", blob):
            raise InputError(f"{blob[:80]!r} is not the id of a stored file.")
        return self._folder / blob[:2] / blob

    def _write(self, data: bytes) -> str:
        blob = hashlib.sha256(data).hexdigest()
        target = self.path(blob)
        try:
            # The file is marked as new because retention spares new files, and its row may not be written yet.
            os.utime(target)
        except FileNotFoundError:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(target)
        return blob
