"""`nightdesk security audit`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json, printable


def audit(
    verify: Annotated[bool, typer.Option("--verify", help="Check that no row was altered or removed.")] = False,
    count: Annotated[
        int | None, typer.Option("--limit", "-n", metavar="N", min=1, help="Only the last N rows.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the audit log. Needs no hub. With --verify, exits 1 if it is damaged."""
    import asyncio

    from hub.engine.policy import audit_reading
    from hub.settings.home import Home

    if verify:
        sound, damage = asyncio.run(audit_reading.verify(Home.locate()))
        verdict = f"The audit log is damaged. {damage}" if damage else f"The audit log is intact. Rows: {sound}."
        if as_json:
            print_json({"intact": not damage, "rows": sound, "damage": damage})
        else:
            typer.echo(verdict)
        raise typer.Exit(1 if damage else 0)
    entries = asyncio.run(audit_reading.entries(Home.locate(), count))
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        lead = f"{entry.pop('number')}  {entry.pop('at', '')!s:.19}  {entry.pop('event', '')}"
        typer.echo(printable("  ".join([lead, *(f"{name}={fact!r}" for name, fact in entry.items() if fact)])))
