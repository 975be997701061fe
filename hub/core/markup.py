"""Putting other people's text into the hub's own Markdown, where it must stay text.

Whatever escapes or cuts a text masks its secrets first, as they might not be recognised afterwards. So text that will
be shown is cut with `shorten`, `beginning` or `ending`, and not with a slice.
"""

import re

from hub.core.redaction import current_redactor


def literal(text: str) -> str:
    """Escapes the text so that Markdown shows it as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>~|#&]", r"\\\g<0>", _masked_line(text))


def code_span(text: str) -> str:
    """Returns the text as inline code, on one line, whatever backticks it holds."""
    line = _masked_line(text)
    ticks = _fence(line, shortest=1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"{ticks}{line}{ticks}"


def code_block(text: str, language: str = "") -> str:
    fence = _fence(text, shortest=3)
    return f"{fence}{language}\n{text}\n{fence}"


def shorten(text: str, length: int) -> str:
    """Returns the text on one line, cut to at most that length."""
    line = " ".join(beginning(text, length * 4).split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def beginning(text: str, length: int) -> str:
    """Returns the first characters, with no part of a secret."""
    return current_redactor().mask_beginning(text, length)


def ending(text: str, length: int) -> str:
    """Returns the last characters, with no part of a secret."""
    return current_redactor().mask(text)[-length:]


def counted(count: int, noun: str) -> str:
    """Returns the number with its noun, such as `1 turn` or `2 turns`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def valid_unicode(text: str) -> str:
    """Replaces each half of a surrogate pair that stands alone. JSON can carry one, but UTF-8 cannot."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable(text: str) -> str:
    """Returns the text without what a database refuses: NUL, and halves of surrogate pairs."""
    return valid_unicode(text.replace("\0", ""))


def _masked_line(text: str) -> str:
    return " ".join(current_redactor().mask(text).split())


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
