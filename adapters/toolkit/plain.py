"""A document as text with no markup."""

from hub.api import Block, BlockKind, Document, Span, Style

_RULE = "──────────"
_INDENT = "    "


def plain_text(document: Document) -> str:
    pieces: list[str] = []
    for block in document:
        if pieces:
            pieces.append("\n" if block.tight else "\n\n")
        pieces.append(_block(block))
    return "".join(pieces)


def _block(block: Block) -> str:
    prefix = _INDENT * (block.depth - 1) + block.marker if block.marker else ""
    if block.kind is BlockKind.CODE:
        # Code is not indented or quoted, so that it can be copied.
        return f"{prefix}\n{block.text}" if prefix else block.text
    text = _RULE if block.kind is BlockKind.RULE else "".join(map(_span, block.spans))
    text = f"{prefix} {text}" if prefix else _INDENT * block.depth + text
    return "\n".join(f"│ {line}" for line in text.split("\n")) if block.quoted else text


def _span(span: Span) -> str:
    text = f"`{span.text}`" if Style.CODE in span.style else span.text
    target = (span.link or span.text).removeprefix("mailto:")
    return f"{text}: {target}" if span.link and target != span.text else text
