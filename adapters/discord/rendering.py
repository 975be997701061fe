"""A document in Discord's Markdown. Text is escaped only where Discord would take it for markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote

from hub.api import Block, BlockKind, Document, Span, Style

ZERO_WIDTH_SPACE = "\u200b"
RULE = "─" * 12
INDENT = "  "

_MARKS = ((Style.STRIKE, "~~"), (Style.BOLD, "**"), (Style.ITALIC, "*"))
_MARKUP = re.compile(
    r"""
      [`*]
    | \\(?![0-9A-Za-z])
    | (?<![0-9A-Za-z])_ | _(?![0-9A-Za-z])      # Inside a word, an underscore cannot end emphasis.
    | (?<![^~])~ | ~(?![^~])                    # Doubled, or at an edge, where it may meet another.
    | (?<![^|])\| | \|(?![^|])
    | <(?=[@\#:+/][^<>]*[0-9]> | [^\s<>]*[@:][^\s<>]*> | [^\s<>]*\Z)   # A mention, time, emoji or address.
    | (?<=\])\(
    """,
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"^([ \t]*(?:\d+(?=\.\s))?)((?<=\d)\.|(?:\#{1,3}|-\#?|>|>>>)(?=\s|$))", re.MULTILINE)
_LONE_STAR = re.compile(r"(?<=\S )\\\*(?= )")
_URL = re.compile(r"""(https?://[^\s<>]*[^\s<>.,:;"')\]])""")
_ENDS_A_URL = re.compile(r"""[.,:;"')\]]*(\s|\Z)""")
_PAIRS = {
    re.compile(r"(?<=[0-9A-Za-z])_"): re.compile(r"(?<!_)_(?![0-9A-Za-z_])"),
    re.compile(r"\["): re.compile(r"\]\("),
}
"""Maps an opening sign to its closer. The sign needs escaping only if a closer that cannot be escaped follows it."""


def render(document: Document) -> str:
    parts: list[str] = []
    last_closers = {opener: _last_block_with(closer, document) for opener, closer in _PAIRS.items()}
    for index, block in enumerate(document):
        if index:
            parts.append(_separator(document[index - 1], block))
        text = _block(block, [opener for opener, last in last_closers.items() if index <= last])
        parts.append("> " + text.replace("\n", "\n> ") if block.quoted else text)
    return "".join(parts)


def _separator(previous: Block, block: Block) -> str:
    if block.tight:
        return "\n"
    if previous.quoted and block.quoted:
        return "\n> \n"
    return "\n\n"


def _last_block_with(closer: re.Pattern[str], document: Document) -> int:
    """Returns the index of the last block that has the closer where it cannot be escaped, or -1."""
    return max((index for index, block in enumerate(document) if closer.search(_verbatim(block))), default=-1)


def _verbatim(block: Block) -> str:
    """Returns the block's code and URLs, which cannot be escaped."""
    parts = []
    for span in block.spans:
        if block.kind is BlockKind.CODE or Style.CODE in span.style:
            parts.append(span.text)
        else:
            parts += _URL.findall(span.text)
    parts += [span.link or "" for span in block.spans]
    return " ".join(parts)


def _block(block: Block, openers: Sequence[re.Pattern[str]]) -> str:
    prefix = INDENT * (block.depth - 1) + f"{block.marker} " if block.marker else INDENT * block.depth
    if block.kind is BlockKind.RULE:
        return prefix + RULE
    if block.kind is BlockKind.CODE:
        # Discord has no longer fence, and no escapes in code.
        code = re.sub("``(?=`)", "``" + ZERO_WIDTH_SPACE, block.text)
        return (f"{prefix}\n" if block.marker else "") + f"```{block.language}\n{code or ZERO_WIDTH_SPACE}\n```"
    extra = Style.BOLD if block.kind is BlockKind.HEADING else Style.PLAIN
    spans = [part for span in block.spans for part in _simplified(replace(span, style=span.style | extra))]
    return prefix + _InlineRenderer(spans, openers).styled(spans, _MARKS)


def _simplified(span: Span) -> Iterator[Span]:
    """Splits the span into spans that Discord can show."""
    if span.link and span.link != span.text:
        # Discord shows the markup itself for a mailto link, and for a label that could pass for an address.
        if span.link.startswith("mailto:") or re.search(r"://|[\[\]\n]|<[@#:]|@everyone|@here", span.text):
            target = span.link.removeprefix("mailto:")
            yield from _simplified(replace(span, link=None))
            if target != span.text:
                is_web = target == span.link
                yield from (Span(" ("), Span(target, link=target if is_web else None), Span(")"))
        else:
            yield _without_unsafe_emphasis(span)
    elif span.link and not span.link.startswith("mailto:"):
        yield _without_unsafe_emphasis(replace(span, style=span.style & ~Style.CODE))
    elif Style.CODE in span.style:
        yield _without_unsafe_emphasis(replace(span, link=None))
    else:
        # Discord links any URL, and would show a backslash inside one.
        for index, part in enumerate(_URL.split(span.text)):
            if part:
                yield _without_unsafe_emphasis(Span(part, span.style, part)) if index % 2 else Span(part, span.style)


def _without_unsafe_emphasis(span: Span) -> Span:
    """Drops the emphasis from code or a URL that contains a mark.

    It cannot be escaped there, and would end the emphasis.
    """
    if re.search(r"[*\\]|~~", span.text + (span.link or "")):
        return replace(span, style=span.style & Style.CODE)
    return span


class _InlineRenderer:
    """Renders the spans of one block."""

    def __init__(self, spans: Sequence[Span], openers: Sequence[re.Pattern[str]]) -> None:
        self._openers = openers
        self._following = {id(span): after for span, after in zip(spans, [*spans[1:], None], strict=False)}

    def styled(self, spans: Iterable[Span], marks: Sequence[tuple[Style, str]]) -> str:
        """Wraps each run of spans that has the first mark's style in that mark, and applies the other marks inside."""
        if not marks:
            return _joined(map(self._span, spans))
        style, mark = marks[0]
        runs = groupby(spans, lambda span: style in span.style)
        return _joined(_wrapped(self.styled(run, marks[1:]), mark if marked else "") for marked, run in runs)

    def _span(self, span: Span) -> str:
        if span.link == span.text:
            return span.text if self._needs_no_brackets(span) else f"<{_target(span.text)}>"
        text = _code(span.text) if Style.CODE in span.style else self._escaped(span)
        if not span.link:
            return text
        target = _target(span.link).replace("\\", "%5C")
        return f"[{text}](<{target}>)" if re.search(r"[()]", target) else f"[{text}]({target})"

    def _needs_no_brackets(self, url: Span) -> bool:
        """Says whether Discord will find the end of the URL without angle brackets."""
        after = self._following[id(url)]
        if url.style or not _URL.fullmatch(url.text):
            return False
        if after is None:
            return True
        end = _ENDS_A_URL.match(after.text) if not after.style and not after.link else None
        return bool(end and (end[1] or self._following[id(after)] is None))

    def _escaped(self, span: Span) -> str:
        text = _MARKUP.sub(r"\\\g<0>", span.text)
        if not span.style:
            text = _LONE_STAR.sub("*", text)
        for opener in self._openers:
            text = opener.sub(r"\\\g<0>", text)
        return _LINE_MARKUP.sub(r"\1\\\2", text)


def _target(url: str) -> str:
    return re.sub(r"[\s<>]", lambda sign: quote(sign[0]), url)


def _code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    text = re.sub("`(?=`)", "`" + ZERO_WIDTH_SPACE, text)
    before = " " if text.startswith("`") else ""
    after = " " if text.endswith("`") else ""
    return f"``{before}{text}{after}``"


def _wrapped(text: str, mark: str) -> str:
    """Puts the mark around the text. White space stays outside, because emphasis cannot begin or end with it."""
    core = text.strip()
    if not core or not mark:
        return text
    start = len(text) - len(text.lstrip())
    return f"{text[:start]}{mark}{core}{mark}{text[start + len(core) :]}"


def _joined(parts: Iterable[str]) -> str:
    """Joins the parts, with a zero-width space wherever their marks would run together."""
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and joined[-1][-1] + part[0] in ("**", "``", "~~", "~_", "]("):
            joined.append(ZERO_WIDTH_SPACE)
        joined.append(part)
    return "".join(joined)
