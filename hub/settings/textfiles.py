"""Reads text files as people save them: in UTF-8, or in UTF-16 with a byte order mark, with any line ends."""

from pathlib import Path

import webencodings

from hub.core.errors import InputError

MAX_BYTES = 1024 * 1024


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: It cannot be read ({error.strerror}). Check its path and permissions.") from None
    return decode_text(data, str(path), max_bytes)


def decode_text(data: bytes, source: str, max_bytes: int = MAX_BYTES, errors: str = "strict") -> str:
    """Returns the text with no byte order mark, and with `\\n` for every line end. `errors` is as in `bytes.decode`."""
    if len(data) > max_bytes:
        raise InputError(f"{source}: It is larger than the limit of {max_bytes:,} bytes. Shorten it.")
    text: str
    try:
        text, _ = webencodings.decode(data, "utf-8", errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{source}, line {line}: It is not UTF-8 text. Save the file as UTF-8.") from None
    # A program that reads the mark as a character saves a second one in front of it.
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
