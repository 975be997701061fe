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

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)")
_CHAT_TO_SHELL = {
    r"`!watch stop (\w+)`": r"`nightdesk cron remove \1`",
    r"^The request's body: ": "",
    r"^(Nudge `(\w+)`.*)`!nudge stop`": r"\1`nightdesk cron remove \2`",
    r"`!((?:cron|heartbeat|nudge|people|rules|webhook)\b[^`]*|campaign list)`": r"`nightdesk \1`",
}


def printable(text: str) -> str:
    """Removes the control characters through which an agent's text could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def with_shell_commands(message: str) -> str:
    """Rewrites the chat commands that a message of the hub names, such as `!cron list`, as shell commands."""
    for in_chat, typed in _CHAT_TO_SHELL.items():
        message = re.sub(in_chat, typed, message)
    return printable(message)


def markdown_to_text(markdown: str) -> str:
    """Returns the hub's Markdown as plain text for a terminal."""
    if not markdown:
        return ""
    from hub.engine.outbox.markdown import parse_markdown

    return printable("\n".join(f"{block.marker} {block.text}".strip() for block in parse_markdown(markdown)))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows the current step of long work, where a person is watching."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(printable(step)))


def print_json(value: object) -> None:
    typer.echo(json.dumps(value))


def print_records(
    records: Sequence[Mapping[str, object]], columns: Mapping[str, str], when_empty: str, as_json: bool
) -> None:
    """Prints the records as JSON, or as a table. `columns` maps each heading to the key that it shows."""
    rows = ([record[key] for key in columns.values()] for record in records)
    if as_json:
        print_json(records)
    else:
        print_table(list(columns), rows, when_empty)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], when_empty: str) -> None:
    cells = [[_format_cell(str(value or "")) for value in row] for row in rows]
    if not cells:
        typer.echo(when_empty)
        return
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in (header, *cells):
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _format_cell(text: str) -> str:
    """Puts the text on one line. A time is shown in this machine's time zone."""
    if _ISO_TIME.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return " ".join(printable(text).split())
