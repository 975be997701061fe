"""Reads Discord's Markdown as its apps are known to: at each position, the first rule that matches wins."""

import re
from dataclasses import dataclass, field

_EMPHASIS = [
    r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)",
    r"__((?:\\.|[^\\])+?)__(?!_)",
    r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)",
    r"_((?:__|\\.|[^\\_])+?)_(?![0-9A-Za-z_])",
    r"~~((?:\\.|[^\\])+?)~~(?!_)",
    r"\|\|(.+?)\|\|",
]
_RULES = [
    (kind, re.compile(pattern, re.DOTALL))
    for kind, pattern in [
        ("fence", r"```(?:[\w+\-.#]+\n)?\n*(.+?)\n*```"),
        ("code", r"(?P<ticks>`+)(.*?[^`])(?P=ticks)(?!`)"),
        ("literal", r"\\([^0-9A-Za-z\s])"),
        ("masked", r"\[((?:\\.|[^\[\]\\])+)\]\((?:<(https?://[^\s>]+)>|(https?://[^\s()]+))\)"),
        ("url", r"<(https?://[^\s>]+)>"),
        ("url", r"""(https?://[^\s<]+[^<.,:;"')\]\s])"""),
        ("hidden", r"<(?:@[!&]?|#|t:|a?:\w+:)\d+>"),
        ("literal", r"<([^\s<>@]+@[^\s<>]+)>"),
        *(("styled", pattern) for pattern in _EMPHASIS),
        ("literal", r"(.)"),
    ]
]
_LINE_START = re.compile(r"(?:#{1,3}|-#) +| *[-*] +")
_QUOTE = re.compile(r"(?:> [^\n]*(?:\n|\Z))+")


@dataclass
class Reading:
    text: str = ""
    links: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)


def read_markup(content):
    reading = Reading()
    _read(content, reading)
    reading.text = reading.text.replace("\u200b", "")
    return reading


def _read(source, reading, quotes=True, lines=True):
    at = 0
    while at < len(source):
        if source[at - 1] == "\n" if at else lines:
            if quotes and (quote := _QUOTE.match(source, at)):
                _read(re.sub(r"(?m)^> ", "", quote[0]), reading, quotes=False)
                at = quote.end()
                continue
            if start := _LINE_START.match(source, at):
                at = start.end()
                continue
        kind, match = next((kind, match) for kind, rule in _RULES if (match := rule.match(source, at)))
        at = match.end()
        if kind in ("styled", "masked"):
            _read(match[1], reading, quotes, lines=False)
        elif kind == "code":
            reading.text += re.sub(r"\A (?= *`)|(?<=`) \Z", "", match[2])
        elif kind != "hidden":
            reading.text += match[1]
        if kind == "fence":
            reading.code.append(match[1].replace("\u200b", ""))
        elif kind in ("url", "masked"):
            reading.links.append(match[match.lastindex])
