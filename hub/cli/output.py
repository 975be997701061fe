"""What the commands print."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Annotated

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]

_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)")
_AS_TYPED = {
    r"`!watch stop (\w+)`": r"`nightdesk cron remove \1`",
    r"^The request's body: ": "",
    r"^(Nudge `(\w+)`.*)`!nudge stop`": r"\1`nightdesk cron remove \2`",
    r"`!((?:cron|heartbeat|nudge|people|rules|webhook)\b[^`]*|campaign list)`": r"`nightdesk \1`",
}


def harmless(text: str) -> str:
    """Without the control characters through which an agent's text could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def for_the_shell(message: str) -> str:
    """The hub names its commands as they are written in chat."""
    for in_chat, typed in _AS_TYPED.items():
        message = re.sub(in_chat, typed, message)
    return harmless(message)


def plain(markdown: str) -> str:
    """The hub's Markdown as a terminal shows it."""
    if not markdown:
        return ""
    from hub.engine.outbox.markdown import parse_markdown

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


def print_records(
    records: Sequence[Mapping[str, object]], columns: Mapping[str, str], when_empty: str, as_json: bool
) -> None:
    """`columns` gives the key that each heading shows."""
    rows = ([record[key] for key in columns.values()] for record in records)
    print_json(records) if as_json else print_table(list(columns), rows, when_empty)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], when_empty: str) -> None:
    cells = [[_cell(str(value or "")) for value in row] for row in rows]
    if not cells:
        typer.echo(when_empty)
        return
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in (header, *cells):
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _cell(text: str) -> str:
    """A time is shown by this machine's clock."""
    if _INSTANT.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return " ".join(harmless(text).split())
