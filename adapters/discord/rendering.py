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
"""Signs that are harmless, unless a closer that cannot be escaped follows anywhere in the message."""


def render(document: Document) -> str:
    parts: list[str] = []
    last_closers = {
        opener: max((index for index, block in enumerate(document) if closer.search(_verbatim(block))), default=-1)
        for opener, closer in _PAIRS.items()
    }
    for index, block in enumerate(document):
        if index:
            inside_quote = block.quoted and document[index - 1].quoted
            parts.append("\n" if block.tight else "\n> \n" if inside_quote else "\n\n")
        text = _block(block, [opener for opener, last in last_closers.items() if index <= last])
        parts.append("> " + text.replace("\n", "\n> ") if block.quoted else text)
    return "".join(parts)


def _verbatim(block: Block) -> str:
    """Its code and URLs, which cannot be escaped."""
    verbatim = [
        part
        for span in block.spans
        for part in (
            [span.text] if block.kind is BlockKind.CODE or Style.CODE in span.style else _URL.findall(span.text)
        )
    ]
    return " ".join([*verbatim, *(span.link or "" for span in block.spans)])


def _block(block: Block, openers: Sequence[re.Pattern[str]]) -> str:
    lead = INDENT * (block.depth - 1) + f"{block.marker} " if block.marker else INDENT * block.depth
    if block.kind is BlockKind.RULE:
        return lead + RULE
    if block.kind is BlockKind.CODE:
        # Discord has no longer fence, and no escapes in code.
        code = re.sub("``(?=`)", "``" + ZERO_WIDTH_SPACE, block.text)
        return (f"{lead}\n" if block.marker else "") + f"```{block.language}\n{code or ZERO_WIDTH_SPACE}\n```"
    extra = Style.BOLD if block.kind is BlockKind.HEADING else Style.PLAIN
    spans = [part for span in block.spans for part in _simplified(replace(span, style=span.style | extra))]
    return lead + _Inline(spans, openers).styled(spans, _MARKS)


def _simplified(span: Span) -> Iterator[Span]:
    """The span as ones that Discord can show."""
    if span.link and span.link != span.text:
        # Discord shows the markup itself for a mailto link, and for a label that could pass for an address.
        if span.link.startswith("mailto:") or re.search(r"://|[\[\]\n]|<[@#:]|@everyone|@here", span.text):
            target = span.link.removeprefix("mailto:")
            yield from _simplified(replace(span, link=None))
            if target != span.text:
                is_web = target == span.link
                yield from (Span(" ("), Span(target, link=target if is_web else None), Span(")"))
        else:
            yield _unmarked(span)
    elif span.link and not span.link.startswith("mailto:"):
        yield _unmarked(replace(span, style=span.style & ~Style.CODE))
    elif Style.CODE in span.style:
        yield _unmarked(replace(span, link=None))
    else:
        # Discord links any URL, and would show a backslash inside one.
        for index, part in enumerate(_URL.split(span.text)):
            if part:
                yield _unmarked(Span(part, span.style, part)) if index % 2 else Span(part, span.style)


def _unmarked(span: Span) -> Span:
    """Code and URLs cannot be escaped, so emphasis around one would end at a mark inside it."""
    if re.search(r"[*\\]|~~", span.text + (span.link or "")):
        return replace(span, style=span.style & Style.CODE)
    return span


class _Inline:
    def __init__(self, spans: Sequence[Span], openers: Sequence[re.Pattern[str]]) -> None:
        self._openers = openers
        self._following = {id(span): after for span, after in zip(spans, [*spans[1:], None], strict=False)}

    def styled(self, spans: Iterable[Span], marks: Sequence[tuple[Style, str]]) -> str:
        if not marks:
            return _joined(map(self._span, spans))
        style, mark = marks[0]
        runs = groupby(spans, lambda span: style in span.style)
        return _joined(_wrapped(self.styled(run, marks[1:]), mark if marked else "") for marked, run in runs)

    def _span(self, span: Span) -> str:
        if span.link == span.text:
            return span.text if self._stands_alone(span) else f"<{_target(span.text)}>"
        text = _code(span.text) if Style.CODE in span.style else self._escaped(span)
        if not span.link:
            return text
        target = _target(span.link).replace("\\", "%5C")
        return f"[{text}](<{target}>)" if re.search(r"[()]", target) else f"[{text}]({target})"

    def _stands_alone(self, url: Span) -> bool:
        """Whether Discord will find the URL's end by itself."""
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
    return f"``{' ' * text.startswith('`')}{text}{' ' * text.endswith('`')}``"


def _wrapped(text: str, mark: str) -> str:
    """Emphasis cannot begin or end with white space."""
    core = text.strip()
    if not core or not mark:
        return text
    start = len(text) - len(text.lstrip())
    return f"{text[:start]}{mark}{core}{mark}{text[start + len(core) :]}"


def _joined(parts: Iterable[str]) -> str:
    """Keeps the marks of neighbours from running together."""
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and joined[-1][-1] + part[0] in ("**", "``", "~~", "~_", "]("):
            joined.append(ZERO_WIDTH_SPACE)
        joined.append(part)
    return "".join(joined)
