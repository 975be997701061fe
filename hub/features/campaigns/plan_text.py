"""A plan's text as lines and Markdown blocks, and the names of its phases."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hub.core.errors import InputError
from hub.core.markup import shorten
from hub.core.typography import plain_spaces

LONGEST_PLAN = 200_000
"""The most characters that a plan may have."""
MOST_PHASES = 100


class PlanError(InputError):
    """A mistake in a plan, with the line that holds it."""

    def __init__(self, source: str, line: int, text: str) -> None:
        super().__init__(f"{source}, line {line}: {text}")


def lines_of(text: str, source: str) -> list[str]:
    if len(text) > LONGEST_PLAN:
        raise InputError(f"{source}: It has more than {LONGEST_PLAN:,} characters. Split it into several campaigns.")
    return re.split(r"\r\n?|\n", text.lstrip("\ufeff").replace("\u00a0", " "))


def front_matter_span(lines: Sequence[str], source: str) -> range:
    """The indexes of the front matter's lines, with the two that enclose it. Empty where there is none."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "---":
        return range(0)
    last = next((index for index in range(first + 1, len(lines)) if lines[index].strip() in ("---", "...")), None)
    if last is None:
        raise PlanError(source, first + 1, "The front matter never ends. Close it with a line of three hyphens.")
    return range(first, last + 1)


def comments_in(lines: Sequence[str]) -> list[range]:
    """The indexes of the lines of each HTML comment."""
    return [
        range(*token.map)
        for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines))
        if token.type == "html_block" and token.map and re.match(r"\s*<!--.*-->", token.content, re.DOTALL)
    ]


def tokens_of(lines: Sequence[str]) -> list[Token]:
    """Parses the lines as Markdown blocks, leaving out HTML comments.

    Other HTML counts as plain text, because it would otherwise swallow the headings and checks below it.
    """
    hidden = {index for comment in comments_in(lines) for index in comment}
    shown = ["" if index in hidden else line for index, line in enumerate(lines)]
    return MarkdownIt("commonmark", {"html": False}).disable("inline").parse("\n".join(shown) + "\n")


def first_line(token: Token) -> int:
    """Returns the number of the token's first line, counted from 1."""
    return (token.map or [0])[0] + 1


def headings_in(tokens: Sequence[Token]) -> list[tuple[str, int, str]]:
    """The markup, line and text of each heading that stands in no list or quotation."""
    return [
        (token.markup, first_line(token), " ".join(tokens[index + 1].content.split()))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]


def phases_named(text: str, names: Sequence[str], source: str, line: int) -> tuple[int, ...]:
    """The indexes of the phases that an `after:` lists. The longest name that fits wins, as one may hold commas."""
    if bare(folded(text)) == "start":
        return ()
    indexes = {folded(name): index for index, name in enumerate(names)}
    lengths = sorted({name.count(",") + 1 for name in indexes}, reverse=True)
    words = text.split(",")
    found = []
    at = 0
    while at < len(words):
        written = ((count, folded(",".join(words[at : at + count]))) for count in lengths)
        forms = ((count, form) for count, name in written for form in (name, bare(name)))
        if not (fitting := next(((count, form) for count, form in forms if form in indexes), None)):
            unknown = shorten(words[at], 200)
            nearest = difflib.get_close_matches(unknown, names, n=1, cutoff=0)[0]
            raise PlanError(
                source, line, f"No phase is named {unknown!r}. Write `start`, or a heading such as {nearest!r}."
            )
        found.append(indexes[fitting[1]])
        at += fitting[0]
    return tuple(dict.fromkeys(found))


def folded(name: str) -> str:
    """Normalizes a name for comparison. Editors differ in how they store accents and apostrophes."""
    return " ".join(unicodedata.normalize("NFC", plain_spaces(name)).casefold().replace("’", "'").split())


def bare(name: str) -> str:
    """Strips the quotation marks, emphasis and full stops around a name."""
    return name.strip(" .`*_\"'“”")
