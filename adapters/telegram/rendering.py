"""A document as plain text and entities, in which there is no markup to misparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import Any

from hub.api import Block, BlockKind, Document, Span, Style, utf16_length

MAX_LENGTH = 4096
_MAX_ENTITIES = 90
"""Telegram ignores the entities after about 100, and adds some of its own."""
_MAX_LINK_BYTES = 8192
"""Link targets are outside the text's limit, but the entities as a whole have one too."""

_MENTION = re.compile(r"(?<![A-Za-z0-9_])(@(?:[A-Za-z0-9_]+|\Z))")
_WORD_JOINER = "\u2060"
_PUBLIC_URL = re.compile(r"https?://[\w-]+(?:\.[\w-]+)+(?::\d{1,5})?(?:[/?#]|\Z)", re.IGNORECASE)
_STYLES = {Style.BOLD: "bold", Style.ITALIC: "italic", Style.STRIKE: "strikethrough"}
_RULE = "──────────"
_INDENT = "    "


@dataclass(frozen=True, slots=True)
class RenderedText:
    """Holds a message's plain text, and the entities that format parts of it."""

    text: str
    entities: list[dict[str, Any]]


def render(document: Document) -> RenderedText:
    writer = _Writer()
    for quoted, blocks in groupby(document, lambda block: block.quoted):
        start = min([writer.write_block(block) for block in blocks])
        if quoted:
            writer.mark("blockquote", start)
    return RenderedText("".join(writer.pieces), sorted(writer.entities, key=lambda e: (e["offset"], -e["length"])))


def measure(document: Document) -> int:
    """Returns how full the message is, by whichever of its limits is nearest, scaled to the limit on its text."""
    rendered = render(document)
    link_bytes = sum(len(entity.get("url", "")) for entity in rendered.entities)
    share = max(len(rendered.entities) / _MAX_ENTITIES, link_bytes / _MAX_LINK_BYTES)
    return max(utf16_length(rendered.text), ceil(share * MAX_LENGTH))


class _Writer:
    """Builds the text piece by piece, and records entities with Telegram's UTF-16 offsets."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.entities: list[dict[str, Any]] = []
        self._length = 0

    def write_block(self, block: Block) -> int:
        """Returns the offset at which the block starts."""
        if self.pieces:
            self._write("\n" if block.tight else "\n\n")
        start = self._length
        if block.marker:
            self._write(_INDENT * (block.depth - 1) + block.marker + ("\n" if block.kind is BlockKind.CODE else " "))
        elif block.kind is not BlockKind.CODE:
            self._write(_INDENT * block.depth)
        if block.kind is BlockKind.CODE:
            details = {"language": block.language} if block.language else {}
            self.mark("pre", self._write(block.text), **details)
        elif block.kind is BlockKind.RULE:
            self._write(_RULE)
        else:
            for span in block.spans:
                for piece in _safe_pieces(span):
                    self._write_span(piece, Style.BOLD if block.kind is BlockKind.HEADING else Style.PLAIN)
        return start

    def mark(self, kind: str, start: int, **details: str) -> None:
        """Adds an entity that covers the text from `start` to the present end."""
        if self._length > start:
            self.entities.append({"type": kind, "offset": start, "length": self._length - start, **details})

    def _write_span(self, span: Span, inherited: Style) -> None:
        start = self._write(span.text)
        if span.link == span.text:
            self.mark("url", start)
        elif span.link:
            self.mark("text_link", start, url=span.link)
        elif Style.CODE in span.style:
            # Code combines with no other style.
            self.mark("code", start)
            return
        for style, kind in _STYLES.items():
            if style in span.style or style is inherited:
                self.mark(kind, start)

    def _write(self, text: str) -> int:
        start = self._length
        self.pieces.append(text)
        self._length += utf16_length(text)
        return start


def _safe_pieces(span: Span) -> Iterator[Span]:
    """Splits the span so that no `@name` pings anyone, and no link makes Telegram refuse the message."""
    text = span.text
    if span.link and _PUBLIC_URL.match(span.link):
        # A label cannot hold code, so there an invisible character breaks the name up.
        label = text if text == span.link else _MENTION.sub(lambda name: f"@{_WORD_JOINER}{name[0][1:]}", text)
        yield Span(label, span.style, span.link)
        return
    target = (span.link or "").removeprefix("mailto:")
    if span.link and text != target:
        text = f"{text} ({target})"
    if "@" not in text or Style.CODE in span.style:
        yield Span(text, span.style)
        return
    for index, piece in enumerate(_MENTION.split(text)):
        yield Span(piece, Style.CODE if index % 2 else span.style)
