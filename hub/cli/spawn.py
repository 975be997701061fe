"""`nightdesk spawn`."""

import time
from typing import Annotated, Any

import typer

from hub.cli.options import ToOption, WorkspaceOption
from hub.cli.output import JsonOption, markdown_to_text, print_json, printable


def run(
    tasks: Annotated[list[str], typer.Argument(metavar='"TASK"…', help="One for each subagent.")],
    workspace: WorkspaceOption = None,
    to: ToOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run subagents side by side, and print their results. Exits 0 only if every one completes."""
    from hub.cli.client import ApiClient
    from hub.cli.following import POLL_SECONDS, print_approval

    client = ApiClient()
    fleet = client.call("POST", "fleets", body={"tasks": tasks, "workspace": workspace, "to": to})
    printed = set()
    while not fleet["finished"]:
        time.sleep(POLL_SECONDS)
        fleet = client.call_through_restart("GET", "fleets", fleet["id"])
        for approval in client.call_through_restart("GET", "approvals")["approvals"]:
            if approval["address"] == fleet["address"] and approval["id"] not in printed:
                printed.add(approval["id"])
                print_approval(approval)
    if as_json:
        print_json({"id": fleet["id"], "subagents": fleet["subagents"]})
    else:
        for number, result in enumerate(fleet["subagents"], 1):
            _print_result(number, result)
    if any(result["status"] != "completed" for result in fleet["subagents"]):
        raise typer.Exit(1)


def _print_result(number: int, result: dict[str, Any]) -> None:
    typer.secho(printable(f"{number}. {result['task']}: {result['status']}"), bold=True)
    lines = [result["answer"], markdown_to_text(result["detail"])]
    if result["branch"]:
        lines.append(f"Branch: {result['branch']}. Verdict: {result['verdict'] or 'none, so unverified'}.")
    typer.echo(printable("\n".join(filter(None, lines))) + "\n")
