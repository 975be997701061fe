"""`nightdesk memory passes`, `consolidate` and `undo`."""

import time
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from hub.cli.output import JsonOption, harmless, print_json, print_table

_POLL = 0.3


def passes(
    bank: Annotated[str, typer.Option("--bank", metavar="BANK", help="Only this bank's.")] = "",
    as_json: JsonOption = False,
) -> None:
    """List the latest passes of consolidation."""
    from hub.cli.client import ApiClient

    found = ApiClient().call("GET", "memory", "passes", query=urlencode({"bank": bank}))["passes"]
    rows = [(each["id"], each["at"], each["bank"], each["kind"], each["status"], _result(each)) for each in found]
    header = ("ID", "AT", "BANK", "KIND", "STATUS", "RESULT")
    print_json(found) if as_json else print_table(header, rows, "There has been no pass yet.")


def consolidate(
    bank: Annotated[str, typer.Option("--bank", metavar="BANK", help="As `nightdesk memory banks` names it.")],
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="notes, summary or deep.")] = "notes",
    as_json: JsonOption = False,
) -> None:
    """Run a pass now, and wait for it. Exits with 1 if it fails or gives way."""
    from hub.cli.client import ApiClient

    client = ApiClient()
    if not (row := client.call("POST", "memory", "passes", body={"bank": bank, "kind": kind})["pass"]):
        print_json(None) if as_json else typer.echo("There is nothing new for such a pass to read.")
        return
    while row["status"] in ("running", "writing"):
        time.sleep(_POLL)
        row = client.call("GET", "memory", "passes", query=f"before={row['id'] + 1}")["passes"][0]
    print_json(row) if as_json else typer.echo(harmless(f"Pass {row['id']}, {row['status']}: {_result(row)}"))
    if row["status"] != "done":
        raise typer.Exit(1)


def undo(number: Annotated[str, typer.Argument(metavar="ID")], as_json: JsonOption = False) -> None:
    """Take back what a pass changed. Later edits stay."""
    from hub.cli.client import ApiClient

    row = ApiClient().call("POST", "memory", "passes", number, "undo")
    print_json(row) if as_json else typer.echo(f"Pass {row['id']} is undone.")


def _result(row: dict[str, Any]) -> str:
    changes = [f"{edit['note']} +{len(edit['add'])} -{len(edit['remove'])}" for edit in row["edits"]]
    if row["made"] or row["superseded"]:
        changes.append(f"memories +{len(row['made'])} -{len(row['superseded'])}")
    return str(row["detail"]) or ", ".join(changes) or "no change"
