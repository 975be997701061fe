"""Putting other people's text into the hub's own Markdown, where it must stay text."""

import re


def literal(text: str) -> str:
    """On one line."""
    return re.sub(r"[\\`*_\[\]<>~|#&]", r"\\\g<0>", " ".join(text.split()))


def code_span(text: str) -> str:
    line = " ".join(text.split())
    ticks = _fence(line, shortest=1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"{ticks}{line}{ticks}"


def code_block(text: str, language: str = "") -> str:
    fence = _fence(text, shortest=3)
    return f"{fence}{language}\n{text}\n{fence}"


def shorten(text: str, length: int) -> str:
    """On one line, and no longer than that."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def storable(text: str) -> str:
    """Without what a database refuses: NUL, and halves of surrogate pairs."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
