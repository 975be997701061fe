"""Follows a campaign in the terminal. Progress goes to standard error, and the result to standard output."""

import time
from typing import Any

import typer

from hub.cli.client import ApiClient
from hub.cli.output import markdown_to_text, print_json, printable

JsonObject = dict[str, Any]

POLL_SECONDS = 0.3
_COLOURS = {"passed": "green", "completed": "green", "failed": "red"}


def follow_campaign(client: ApiClient, campaign_id: str, as_json: bool) -> None:
    """Prints a campaign's progress until it ends or is parked. Exits with 1 unless it completed."""
    printed: set[object] = set()
    verdicts_seen = 0
    try:
        while True:
            campaign = client.call_through_restart("GET", "campaigns", campaign_id, query=f"seen={verdicts_seen}")
            verdicts_seen += len(campaign["verdicts"])
            _print_progress(client, campaign, printed)
            if campaign["status"] == "parked" or campaign["ended_at"]:
                break
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        typer.echo(f"\nThe campaign goes on. `nightdesk campaign cancel {campaign_id}` ends it.", err=True)
        raise typer.Exit(130) from None
    typer.echo(err=True)
    show_campaign(campaign, as_json)
    if campaign["status"] != "completed":
        raise typer.Exit(1)


def show_campaign(campaign: JsonObject, as_json: bool) -> None:
    """Prints a campaign's status and phases, and what to do next if it is parked."""
    if as_json:
        phases = [{key: phase[key] for key in ("name", "status", "attempts")} for phase in campaign["phases"]]
        print_json({key: campaign[key] for key in ("id", "status", "branch")} | {"phases": phases})
        return
    typer.secho(f"Campaign {campaign['id']} is {campaign['status']}", fg=_COLOURS.get(campaign["status"]), bold=True)
    for number, phase in enumerate(campaign["phases"], 1):
        reason = (
            f" {markdown_to_text(phase['reason'])}" if phase["status"] in ("parked", "unknown", "signed_off") else ""
        )
        typer.echo(printable(f"  {number}. {phase['name']}: {phase['status']}, attempts: {phase['attempts']}.{reason}"))
    cost = "" if campaign["cost_usd"] is None else f" Cost: ${campaign['cost_usd']:.2f}."
    typer.echo(f"{markdown_to_text(campaign['reason'])} Branch: {campaign['branch']}.{cost}".strip())
    if campaign["status"] == "parked" and campaign["approvals"]:
        typer.echo(f"Next: {how_to_decide(campaign['approvals'][0])}")
    elif campaign["status"] == "parked":
        needs_sign_off = any(phase["status"] == "unknown" for phase in campaign["phases"])
        actions = "sign-off|retry|cancel" if needs_sign_off else "retry|cancel"
        typer.echo(f"Next: nightdesk campaign {actions} {campaign['id']}")


def how_to_decide(approval: JsonObject) -> str:
    """Returns the command that decides an approval or answers a question."""
    if approval["question"]:
        return f"nightdesk approvals answer {approval['id']} TEXT"
    return f"nightdesk approvals allow|deny {approval['id']}"


def print_approval(approval: JsonObject) -> None:
    typer.echo(f"{markdown_to_text(approval['request'])}\nDecide: {how_to_decide(approval)}", err=True)


def _print_progress(client: ApiClient, campaign: JsonObject, printed: set[object]) -> None:
    """Prints what is new since the last poll. `printed` remembers what was printed before."""

    def is_new(*key: object) -> bool:
        known = key in printed
        printed.add(key)
        return not known

    if is_new("title"):
        typer.secho(printable(f"{campaign['title']} ({campaign['id']})"), bold=True, err=True)
    for verdict in campaign["verdicts"]:
        first, _, rest = markdown_to_text(verdict["text"]).partition("\n")
        typer.secho(first, fg=_COLOURS.get(verdict["verdict"]), bold=True, err=True)
        lines = [*filter(None, rest.split("\n")), *(str(client.download(file)) for file in verdict["files"])]
        typer.echo("\n".join(f"   {line}" for line in lines), err=True)
    for phase in campaign["phases"]:
        if phase["status"] == "running" and is_new(phase["name"], phase["attempts"]):
            typer.echo(printable(f"⏳ {phase['name']}, attempt {phase['attempts'] + 1}"), err=True)
    for approval in campaign["approvals"]:
        if is_new(approval["id"]):
            print_approval(approval)
    if campaign["status"] == "paused" and is_new(campaign["reason"]):
        typer.echo(f"⏸ {markdown_to_text(campaign['reason'])}", err=True)
