"""A document as a message's plain body and its HTML."""

import json
from html import escape
from itertools import groupby

from adapters.toolkit.plain import plain_text
from adapters.toolkit.rest import Json
from hub.api import Block, BlockKind, Document, Span, Style

MAX_LENGTH = 28_000
"""This is in bytes. An event has at most 65,536, and an edit holds the message twice."""

_TAGS = {Style.CODE: "code", Style.BOLD: "strong", Style.ITALIC: "em", Style.STRIKE: "del"}
_INDENT = "\u2003"


def render(document: Document) -> Json:
    """Builds a message's content. The empty `m.mentions` keeps any name in the text, and `@room`, from pinging."""
    return {
        "msgtype": "m.text",
        "body": plain_text(document) or "…",
        "format": "org.matrix.custom.html",
        "formatted_body": _html(document) or "…",
        "m.mentions": {},
    }


def measure(document: Document) -> int:
    return len(json.dumps(render(document), ensure_ascii=False).encode(errors="replace"))


def _html(document: Document) -> str:
    pieces = []
    for quoted, blocks in groupby(document, lambda block: block.quoted):
        inner = "".join(_paragraphs(list(blocks)))
        pieces.append(f"<blockquote>{inner}</blockquote>" if quoted else inner)
    return "".join(pieces)


def _paragraphs(blocks: list[Block]) -> list[str]:
    """Renders the blocks as HTML. List items are plain lines, so that numbering survives a split between messages."""
    pieces: list[str] = []
    for block in blocks:
        prefix = _INDENT * (block.depth - 1) + f"{escape(block.marker)} " if block.marker else _INDENT * block.depth
        if block.kind is BlockKind.CODE:
            language = f' class="language-{escape(block.language)}"' if block.language else ""
            marker = f"<p>{prefix}</p>" if block.marker else ""
            pieces.append(f"{marker}<pre><code{language}>{escape(block.text, quote=False)}</code></pre>")
            continue
        line = prefix + "".join(map(_span, block.spans))
        if block.kind is BlockKind.RULE:
            pieces.append("<hr>")
        elif block.kind is BlockKind.HEADING:
            pieces.append(f"<h4>{line}</h4>")
        elif block.tight and pieces and pieces[-1].endswith("</p>"):
            pieces[-1] = f"{pieces[-1].removesuffix('</p>')}<br>{line}</p>"
        else:
            pieces.append(f"<p>{line}</p>")
    return pieces


def _span(span: Span) -> str:
    text = escape(span.text, quote=False).replace("\n", "<br>")
    for style, tag in _TAGS.items():
        if style in span.style:
            text = f"<{tag}>{text}</{tag}>"
    return f'<a href="{escape(span.link)}">{text}</a>' if span.link else text
