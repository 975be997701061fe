"""`nightdesk logs`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from hub.cli.output import print_json, printable
from hub.core.errors import InputError
from hub.settings.home import Home


def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing what is written.")] = False,
    lines: Annotated[
        int, typer.Option("--limit", "-n", metavar="N", min=0, max=10**7, help="How many of the last records.")
    ] = 100,
    level: Annotated[str, typer.Option(metavar="NAME", help="The lowest: debug, info, warning or error.")] = "debug",
    grep: Annotated[str, typer.Option(metavar="TEXT", help="Only records with this text, in any case.")] = "",
    since: Annotated[str | None, typer.Option(metavar="DURATION", help="Only the last 15m, 2h or 1d.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="A list; with --follow, an object a line.")] = False,
) -> None:
    """Show the hub's log."""
    from hub.core.durations import parse_duration
    from hub.ops.log_reading import LogFilter, LogReader

    home = Home.locate()
    log = LogReader(home.log, LogFilter.of(level, grep, parse_duration(since) if since else None))
    try:
        last = log.last(lines)
        if as_json and not follow:
            return print_json([asdict(each) for each in last])
        if not home.log.exists():
            typer.echo(f"There is no log yet at {home.log}. `nightdesk up` starts one.", err=True)
        for records in (last, log.follow() if follow else ()):
            for record in records:
                typer.echo(json.dumps(asdict(record)) if as_json else printable(str(record)))
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}). Run this as the hub's user.") from None
