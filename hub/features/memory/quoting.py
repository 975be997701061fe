"""Stored text on its way into a prompt, where it must stay data."""

import re

from hub.core.markup import shorten
from hub.features.memory.search.models import Memory
from hub.features.memory.text import one_line


def quoted(text: str) -> str:
    """One marked line, which can neither close a block nor pass for the start of one."""
    return "> " + re.sub(r"\[(?=\s*/\s*[\w -]{1,30}\])", r"[\\", one_line(text))


def described(memory: Memory, longest: int) -> str:
    speaker = f", {shorten(memory.speaker, 40)}" if memory.speaker else ""
    return f"(#{memory.id}, {memory.at:%Y-%m-%d}{speaker}) {shorten(memory.wording, longest)}"
