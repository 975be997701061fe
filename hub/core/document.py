"""Parsed Markdown: flat, so that it splits anywhere and each platform renders it in a single pass.

Text in a document is always literal. A renderer must escape it, and must keep it from pinging anyone.
"""

from dataclasses import dataclass
from enum import Enum, Flag, auto


class Style(Flag):
    PLAIN = 0
    BOLD = auto()
    ITALIC = auto()
    STRIKE = auto()
    CODE = auto()


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    style: Style = Style.PLAIN
    link: str | None = None
    """An http, https or mailto URL. For a bare URL it equals `text`."""


class BlockKind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    CODE = auto()
    """One plain span, shown in a fixed-width font. Narrow tables become this too."""
    RULE = auto()


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    spans: tuple[Span, ...] = ()
    language: str = ""
    """Of a code block: one short word that is safe after a fence."""
    quoted: bool = False
    depth: int = 0
    """How many lists the block is inside."""
    marker: str = ""
    """`•` or `3.` on the first block of a list item."""
    tight: bool = False
    """No blank line parts it from the block before."""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


Document = tuple[Block, ...]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
