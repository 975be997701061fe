"""A document as Slack's mrkdwn.

mrkdwn has no backslash. A sign such as `*` formats only at the edge of a word, so an invisible character does the
work: a soft hyphen takes the edge away, and a zero-width space makes one. Each is added only where it is needed.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

from hub.api import Block, BlockKind, Document, Span, Style

MAX_LINK_LENGTH = 2000

_SOFT_HYPHEN = "\N{SOFT HYPHEN}"
_ZERO_WIDTH_SPACE = "\N{ZERO WIDTH SPACE}"
_SIGNS = {Style.CODE: "`", Style.STRIKE: "~", Style.ITALIC: "_", Style.BOLD: "*"}
_SIGN = re.compile(r"[*_~`]")
_CLOSER = re.compile(r"(?<=\S)[*_~](?![^\W_])|`")
_QUOTE = "&gt; "
_INDENT = "    "


def render(document: Document) -> str:
    parts = []
    for index, block in enumerate(document):
        if index:
            parts.append("\n" if block.tight else "\n\n")
        parts.append(_block(block))
    # Half of a surrogate pair cannot be sent.
    return "".join(parts).encode(errors="replace").decode()


def _block(block: Block) -> str:
    indent = _INDENT * block.depth
    first_indent = f"{_INDENT * (block.depth - 1)}{block.marker} " if block.marker else indent
    if block.kind is BlockKind.CODE:
        return (f"{first_indent}\n" if block.marker else "") + f"```\n{_escape(block.text)}\n```"
    lines = ["───"] if block.kind is BlockKind.RULE else [_line(spans) for spans in _lines(block)]
    quote_sign = _QUOTE if block.quoted else ""
    return "\n".join(quote_sign + (indent if index else first_indent) + line for index, line in enumerate(lines))


def _lines(block: Block) -> Iterator[list[Span]]:
    """Splits the block into lines of spans, because in Slack no style continues across a line break."""
    line: list[Span] = []
    for span in block.spans:
        style = span.style | Style.BOLD if block.kind is BlockKind.HEADING else span.style
        if "`" in span.text:
            style &= ~Style.CODE
        for index, text in enumerate(span.text.split("\n")):
            if index:
                yield line
                line = []
            line.append(replace(span, text=text, style=style))
    yield line


def _last_closers(spans: Sequence[Span]) -> dict[str, int]:
    """Maps each sign to the last position in the line at which it could close a style."""
    plain = "".join(span.text for span in spans)
    added = {sign: len(plain) for style, sign in _SIGNS.items() if any(style in span.style for span in spans)}
    # The signs that styles add make new word edges, so in a line with styles any sign could close one.
    closer = _SIGN if added else _CLOSER
    return {match[0]: match.start() for match in closer.finditer(plain)} | added


def _line(spans: Sequence[Span]) -> str:
    """Renders one line. A style that starts or ends inside a word gets a zero-width space, so that Slack applies it."""
    last_closer = _last_closers(spans)
    line = ""
    end = 0
    after_closing_sign = False
    for span in spans:
        start = end
        end = end + len(span.text)
        core = span.text.strip()
        leading_space, _, trailing_space = span.text.partition(core) if core else (span.text, "", "")
        start += len(leading_space)
        rendered = _render_span(replace(span, text=core), {sign: at - start for sign, at in last_closer.items()})
        styled = bool(core and span.style)
        piece = leading_space + rendered + trailing_space
        opens_in_word = styled and not leading_space and line[-1:].strip() not in ("", "(", "[", '"')
        closed_in_word = after_closing_sign and piece[:1].strip() not in ("", *'.,;:!?)]"')
        line += (_ZERO_WIDTH_SPACE if opens_in_word or closed_in_word else "") + piece
        if piece:
            after_closing_sign = styled and not trailing_space
    return _SOFT_HYPHEN + line if line.startswith("&gt;") else line


def _render_span(span: Span, last_closer: dict[str, int]) -> str:
    if not span.text:
        return ""
    text = (
        f"`{_escape(span.text)}`" if Style.CODE in span.style else _escape(_with_signs_neutralized(span, last_closer))
    )
    text = _linked(span, text)
    for style, sign in _SIGNS.items():
        if style in span.style & ~Style.CODE:
            text = sign + text + sign
    return text


def _with_signs_neutralized(span: Span, last_closer: dict[str, int]) -> str:
    """Adds soft hyphens, so that no sign in the text can open a style or close the span's own."""
    own = {sign for style, sign in _SIGNS.items() if style in span.style}

    def neutralize(match: re.Match[str]) -> str:
        sign = match[0]
        at = match.start()
        before = span.text[at - 1 : at]
        after = span.text[at + 1 : at + 2]
        opens = not before.isalnum() and (sign == "`" or not after.isspace()) and at < last_closer.get(sign, -1)
        closes = sign in own and not after.isalnum()
        prefix = _SOFT_HYPHEN if opens else ""
        suffix = _SOFT_HYPHEN if closes else ""
        return prefix + sign + suffix

    return _SIGN.sub(neutralize, span.text)


def _linked(span: Span, label: str) -> str:
    # Slack links a mail address by itself.
    if not span.link or span.link == f"mailto:{span.text}" or len(span.link) > MAX_LINK_LENGTH:
        return label
    target = html.escape(re.sub(r"[\s<>|`]", lambda match: quote(match[0]), span.link), quote=False)
    return f"<{target}>" if span.link == span.text else f"<{target}|{label}>"


def _escape(text: str) -> str:
    """Escapes `<`, so that nothing can ping, and separates backticks, so that nothing starts a code block."""
    return re.sub(r"`{3,}", lambda match: _ZERO_WIDTH_SPACE.join(match[0]), html.escape(text, quote=False))
