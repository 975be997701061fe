"""Text files as people really save them."""

import codecs
from pathlib import Path

from hub.core.errors import InputError

MAX_BYTES = 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: It cannot be read ({error.strerror}). Check its path and permissions.") from None
    return decode_text(data, str(path), max_bytes)


def decode_text(data: bytes, source: str, max_bytes: int = MAX_BYTES) -> str:
    """With no byte order mark, and with `\\n` for every line end."""
    if len(data) > max_bytes:
        raise InputError(f"{source}: It is larger than the limit of {max_bytes:,} bytes. Shorten it.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"{source}, line {line}: It is not UTF-8 text. Save the file as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
