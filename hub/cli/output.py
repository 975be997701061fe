"""What the commands print."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def harmless(text: str) -> str:
    """Without the control characters through which an agent's text could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def plain(markdown: str) -> str:
    """The hub's Markdown as a terminal shows it."""
    if not markdown:
        return ""
    from hub.delivery.markdown import parse_markdown

    return harmless("\n".join(f"{block.marker} {block.text}".strip() for block in parse_markdown(markdown)))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows the current step of long work, where a person is watching."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(harmless(step)))


def print_json(value: object) -> None:
    typer.echo(json.dumps(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], when_empty: str) -> None:
    cells = [[" ".join(harmless(str(cell or "")).split()) for cell in row] for row in rows]
    if not cells:
        typer.echo(when_empty)
        return
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in (header, *cells):
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
