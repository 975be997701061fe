"""`nightdesk memory passes`, `consolidate` and `undo`."""

import time
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from hub.cli.output import JsonOption, print_json, print_table, printable

_POLL_SECONDS = 0.3


def passes(
    bank: Annotated[str, typer.Option("--bank", metavar="BANK", help="Only this bank's.")] = "",
    as_json: JsonOption = False,
) -> None:
    """List the latest passes of consolidation."""
    from hub.cli.client import ApiClient

    found = ApiClient().call("GET", "memory", "passes", query=urlencode({"bank": bank}))["passes"]
    rows = [(each["id"], each["at"], each["bank"], each["kind"], each["status"], _summary(each)) for each in found]
    header = ("ID", "AT", "BANK", "KIND", "STATUS", "RESULT")
    if as_json:
        print_json(found)
    else:
        print_table(header, rows, "There has been no pass yet.")


def consolidate(
    bank: Annotated[str, typer.Option("--bank", metavar="BANK", help="As `nightdesk memory banks` names it.")],
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="notes, summary or deep.")] = "notes",
    as_json: JsonOption = False,
) -> None:
    """Run a pass now, and wait for it. Exits with 1 if it fails or is interrupted."""
    from hub.cli.client import ApiClient

    client = ApiClient()
    row = client.call("POST", "memory", "passes", body={"bank": bank, "kind": kind})["pass"]
    if not row:
        if as_json:
            print_json(None)
        else:
            typer.echo("There is nothing new for such a pass to read.")
        return
    while row["status"] in ("running", "writing"):
        time.sleep(_POLL_SECONDS)
        row = client.call("GET", "memory", "passes", query=f"before={row['id'] + 1}")["passes"][0]
    if as_json:
        print_json(row)
    else:
        typer.echo(printable(f"Pass {row['id']}, {row['status']}: {_summary(row)}"))
    if row["status"] != "done":
        raise typer.Exit(1)


def undo(number: Annotated[str, typer.Argument(metavar="ID")], as_json: JsonOption = False) -> None:
    """Take back what a pass changed. Later edits stay."""
    from hub.cli.client import ApiClient

    row = ApiClient().call("POST", "memory", "passes", number, "undo")
    if as_json:
        print_json(row)
    else:
        typer.echo(f"Pass {row['id']} is undone.")


def _summary(row: dict[str, Any]) -> str:
    """Returns the pass's own detail, or else a count of what it changed."""
    changes = [f"{edit['note']} +{len(edit['add'])} -{len(edit['remove'])}" for edit in row["edits"]]
    if row["made"] or row["superseded"]:
        changes.append(f"memories +{len(row['made'])} -{len(row['superseded'])}")
    return str(row["detail"]) or ", ".join(changes) or "no change"
