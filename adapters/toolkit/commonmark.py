"""A document as CommonMark, for platforms that read it with a few additions of their own."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from hub.api import Block, BlockKind, Document, Span, Style

_ZERO_WIDTH_SPACE = "\u200b"
_NO_BREAK_SPACE = "\u00a0"
_LINE_BREAK = "  \n"
_MARKS = ((Style.ITALIC, "*"), (Style.BOLD, "**"), (Style.STRIKE, "~~"))
_MARKUP = re.compile(r"[\\`*~\[\]<|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|!\Z")
_LINE_MARKUP = re.compile(r"^(?:[#>+=-]|:(?=-)|\d+[.)](?=\s|$))", re.MULTILINE)
_UNSAFE_IN_URL = re.compile(r"[\s\x00-\x1f\x7f<>()\\`|]|(?<=&)#|;")


@dataclass(frozen=True, slots=True)
class MarkdownDialect:
    """Renders a document as CommonMark, with one platform's rules for escaping, mentions and emoji."""

    escape: Callable[[str], str]
    """Writes one character of markup so that it shows as itself."""
    mention: re.Pattern[str]
    """Matches the position at which a zero-width space breaks up a mention. Mentions in code are broken up too."""
    shortcode: re.Pattern[str] | None = None
    """Matches a character that would start an emoji shortcode."""

    def render(self, document: Document) -> str:
        pieces: list[str] = []
        for before, block in zip((None, *document), document, strict=False):
            if before:
                is_prose = before.kind is block.kind is BlockKind.PARAGRAPH and before.quoted == block.quoted
                pieces.append(_LINE_BREAK if block.tight and is_prose else "\n\n")
            text = self._block(block)
            pieces.append("> " + text.replace("\n", "\n> ") if block.quoted else text)
        return "".join(pieces).strip("\n") or "…"

    def _block(self, block: Block) -> str:
        # A list is drawn by hand, since a message may begin in the middle of one.
        indent = _NO_BREAK_SPACE * 4
        prefix = indent * block.depth
        if block.marker:
            prefix = indent * (block.depth - 1) + block.marker + _NO_BREAK_SPACE
        if block.kind is BlockKind.RULE:
            return "---"
        if block.kind is BlockKind.CODE:
            fence = _fence(block.text, 3)
            code = f"{fence}{block.language}\n{self.mention.sub(_ZERO_WIDTH_SPACE, block.text)}\n{fence}"
            return f"{prefix}\n{code}" if block.marker else code
        extra = Style.BOLD if block.kind is BlockKind.HEADING else Style.PLAIN
        text = ""
        for span, following in zip(block.spans, (*block.spans[1:], None), strict=False):
            touches_neighbour = bool(text[-1:].strip() or (following and following.text[:1].strip()))
            piece = _emphasised(self._span(span), span.style | extra, touches_neighbour)
            if text.endswith(("*", "~", "`")) and piece.startswith(("*", "~", "`")):
                text += _ZERO_WIDTH_SPACE
            text += piece
        text = _LINE_MARKUP.sub(lambda sign: sign[0][:-1] + self.escape(sign[0][-1]), text)
        text = re.sub(r"(?m)^[ \t]+", lambda indent: _NO_BREAK_SPACE * len(indent[0]), text)
        return prefix + text.replace("\n", _LINE_BREAK)

    def _span(self, span: Span) -> str:
        text = self.mention.sub(_ZERO_WIDTH_SPACE, span.text)
        text = _code(text) if Style.CODE in span.style else self._literal(text)
        if not span.link:
            return text
        if span.link.startswith("mailto:"):
            address = span.link.removeprefix("mailto:")
            return text if address == span.text else f"{text} ({self._span(Span(address))})"
        return f"[{text}]({_UNSAFE_IN_URL.sub(lambda sign: quote(sign[0]), span.link)})"

    def _literal(self, text: str) -> str:
        for pattern in filter(None, (_MARKUP, self.shortcode)):
            text = pattern.sub(lambda sign: self.escape(sign[0]), text)
        return text


def _fence(code: str, shortest: int) -> str:
    """Returns a run of backticks that is longer than any in the code."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])


def _code(text: str) -> str:
    fence = _fence(text, 1)
    padding = " " if "`" in text else ""
    return fence + padding + text.replace("\n", " ") + padding + fence


def _emphasised(text: str, style: Style, touches_neighbour: bool) -> str:
    """Wraps the text in the marks for its style.

    CommonMark ignores a mark next to white space, so that stays outside. It also ignores a mark between punctuation and
    a letter, as in `**注意：**这里`, so a zero-width space is added there.
    """
    if not (core := text.strip()):
        return text
    before, _, after = text.partition(core)
    for mark in (mark for each, mark in _MARKS if each in style):
        opening = _ZERO_WIDTH_SPACE if touches_neighbour and not core[0].isalnum() else ""
        closing = _ZERO_WIDTH_SPACE if touches_neighbour and not core[-1].isalnum() else ""
        core = mark + opening + core + closing + mark
    return before + core + after
