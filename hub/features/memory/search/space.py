"""Labels Chroma's folder, so that the hub knows which model its vectors are from."""

import json
import secrets
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from hub.store.files import write_private

_LABEL = "space.json"


@dataclass(frozen=True, slots=True)
class VectorSpace:
    """The label on Chroma's folder. A folder holds one model's vectors, and each new folder gets a new number."""

    number: int
    model: str
    digest: str

    @classmethod
    def read(cls, folder: Path) -> "VectorSpace | None":
        """Returns the folder's label, or None if it is missing or damaged."""
        try:
            label = json.loads((folder / _LABEL).read_bytes())
            return cls(int(label["number"]), label["model"], label["digest"])
        except (OSError, ValueError, TypeError, KeyError):
            return None

    @classmethod
    def create(cls, folder: Path, model: str, digest: str) -> "VectorSpace":
        """Empties the folder, and gives it a new label."""
        discard(folder)
        folder.mkdir(mode=0o700, exist_ok=True)
        space = cls(secrets.randbits(48) + 1, model, digest)
        write_private(folder / _LABEL, json.dumps(asdict(space)))
        return space


def discard(folder: Path) -> None:
    """Empties the folder. The label is deleted first, so that half a folder is never taken for a whole one."""
    if not folder.is_dir():
        folder.unlink(missing_ok=True)
        return
    (folder / _LABEL).unlink(missing_ok=True)
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
