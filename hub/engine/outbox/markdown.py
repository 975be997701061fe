"""Markdown, parsed once into the flat document that every channel renders."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from hub.core.document import Block, BlockKind, Document, Span, Style
from hub.engine.outbox.tables import BULLET, Cell, table_blocks

if TYPE_CHECKING:
    from markdown_it.token import Token

_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_PLAIN_LINE = re.compile(r"[^\W\d_][^\n\r\\`*_~\[&]*")
_LANGUAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+#.-]{0,23}")
_STYLES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRIKE}


def parse_markdown(text: str) -> Document:
    """Parses any text, even a half-written one. What is not understood as markup is kept as it was written."""
    text = _UNSENDABLE.sub("\ufffd", text).removeprefix("\ufeff")
    if _PLAIN_LINE.fullmatch(text) and "://" not in text:
        return (Block(BlockKind.PARAGRAPH, (Span(text.rstrip()),)),)
    from hub.engine.outbox.markdown_dialect import parser

    return _Flattener().flatten(parser().parse(text))


@dataclass
class _List:
    first_number: str | None = None
    items: int = 0

    def next_marker(self, number: str) -> str:
        """Returns the next item's bullet or number. Numbers stay as written, except that `1. 1. 1.` counts up."""
        self.items += 1
        if not number:
            return BULLET
        self.first_number = self.first_number or number
        return f"{int(number) + self.items - 1}." if number == self.first_number else f"{number}."


class _Flattener:
    """Turns markdown-it's nested tokens into a flat list of blocks."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._lists: list[_List] = []
        self._quotes = 0
        self._marker = ""
        """The bullet or number of a list item that has no block yet."""
        self._in_list_run = False
        """Whether the last block was in the same outermost list."""

    def flatten(self, tokens: Sequence["Token"]) -> Document:
        stream = iter(tokens)
        for token in stream:
            match token.type:
                case "paragraph_open":
                    self._add(Block(BlockKind.PARAGRAPH, _spans(next(stream))))
                case "heading_open":
                    self._add(Block(BlockKind.HEADING, _spans(next(stream))))
                case "fence" | "code_block":
                    self._add_code(token.info.strip(), token.content.rstrip().lstrip("\n"))
                case "hr":
                    self._add(Block(BlockKind.RULE))
                case "table_open":
                    for block in table_blocks(_rows(stream)):
                        self._add(block)
                case "blockquote_open" | "blockquote_close":
                    self._quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self._add_lone_marker()
                    self._lists.append(_List())
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                    if not self._lists:
                        self._in_list_run = False
                case "list_item_open":
                    self._marker = self._lists[-1].next_marker(token.info)
                case "list_item_close":
                    self._add_lone_marker()
        return tuple(self._blocks)

    def _add(self, block: Block) -> None:
        if block.kind is not BlockKind.RULE and not block.text.strip():
            return
        if self._lists or self._quotes:
            block = replace(
                block,
                quoted=self._quotes > 0,
                depth=block.depth + len(self._lists),
                marker=self._marker or block.marker,
                tight=block.tight or (self._in_list_run and (bool(self._marker) or block.kind is BlockKind.CODE)),
            )
        self._blocks.append(block)
        self._marker = ""
        self._in_list_run = bool(self._lists)

    def _add_code(self, info: str, code: str) -> None:
        language = next(iter(info.split()), "")
        if not code or not _LANGUAGE.fullmatch(language):
            language = ""
        self._add(Block(BlockKind.CODE, (Span(code),), language))
        # The rest of the fence's line goes below. Above long code, it would become a message of its own.
        caption = Span(info.removeprefix(language).strip(), Style.CODE)
        self._add(Block(BlockKind.PARAGRAPH, (caption,), tight=bool(code)))

    def _add_lone_marker(self) -> None:
        """Shows the marker of an item that has no text. That may be the whole answer, as in `42.`"""
        if marker := self._marker:
            depth = len(self._lists) - 1
            self._blocks.append(
                Block(BlockKind.PARAGRAPH, (Span(marker),), "", self._quotes > 0, depth, tight=self._in_list_run)
            )
            self._marker = ""
            self._in_list_run = True


def _rows(stream: Iterator["Token"]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for token in takewhile(lambda token: token.type != "table_close", stream):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_spans(token))
    return rows


def _spans(inline: "Token") -> tuple[Span, ...]:
    """Returns a block's inline content, with neighbours of the same style and link joined."""
    pieces = (span for span in _pieces(iter(inline.children or ()), Style.PLAIN, None) if span.text)
    runs = groupby(pieces, lambda span: (span.style, span.link))
    return tuple(Span("".join(span.text for span in run), style, link) for (style, link), run in runs)


def _pieces(stream: Iterator["Token"], outer: Style, link: str | None) -> Iterator[Span]:
    """Yields a span for each inline token, in the style that is open at that point."""
    styles = [outer]
    for token in stream:
        style = styles[-1]
        if token.tag in _STYLES and token.nesting > 0:
            styles.append(style | _STYLES[token.tag])
        elif token.tag in _STYLES:
            styles.pop()
        elif token.type == "link_open":
            label = takewhile(lambda token: token.type != "link_close", stream)
            yield from _link(token, label, style, str(token.attrs["href"]) or link)
        elif token.type == "image":
            yield from _link(token, iter(token.children or ()), style, link or str(token.attrs["src"]) or None)
        elif token.type == "bare_url":
            yield Span(token.content, style, link or token.content)
        elif token.type == "code_inline":
            yield Span(token.content, style | Style.CODE, link)
        else:
            yield Span("\n" if token.type in ("softbreak", "hardbreak") else token.content, style, link)


def _link(token: "Token", label: Iterator["Token"], style: Style, url: str | None) -> Iterator[Span]:
    spans = list(_pieces(label, style, url))
    yield from spans if any(span.text.strip() for span in spans) else [Span(url or "", style, url)]
    if title := token.attrs.get("title"):
        yield Span(f" ({title})", style)
