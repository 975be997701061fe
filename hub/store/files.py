"""Small files in the home."""

import tempfile
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Writes the file whole or not at all, and makes it readable only by its owner."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as file:
        file.write(text)
    Path(file.name).replace(path)
