"""`nightdesk spawn`."""

import time
from typing import Annotated

import typer

from hub.cli.options import ToOption, WorkspaceOption
from hub.cli.output import JsonOption, harmless, plain, print_json


def run(
    tasks: Annotated[list[str], typer.Argument(metavar='"TASK"…', help="One for each subagent.")],
    workspace: WorkspaceOption = None,
    to: ToOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run subagents side by side, and print their results. Exits 0 only if every one completes."""
    from hub.cli.client import ApiClient
    from hub.cli.following import POLL, tell_approval

    client = ApiClient()
    fleet = client.call("POST", "fleets", body={"tasks": tasks, "workspace": workspace, "to": to})
    told = set()
    while not fleet["finished"]:
        time.sleep(POLL)
        fleet = client.call_patiently("GET", "fleets", fleet["id"])
        for approval in client.call_patiently("GET", "approvals")["approvals"]:
            if approval["address"] == fleet["address"] and approval["id"] not in told:
                told.add(approval["id"])
                tell_approval(approval)
    if as_json:
        print_json({"id": fleet["id"], "subagents": fleet["subagents"]})
    for number, result in enumerate(() if as_json else fleet["subagents"], 1):
        typer.secho(harmless(f"{number}. {result['task']}: {result['status']}"), bold=True)
        work = f"Branch: {result['branch']}. Verdict: {result['verdict'] or 'none, so unverified'}."
        lines = [result["answer"], plain(result["detail"]), work if result["branch"] else ""]
        typer.echo(harmless("\n".join(filter(None, lines))) + "\n")
    if any(result["status"] != "completed" for result in fleet["subagents"]):
        raise typer.Exit(1)
