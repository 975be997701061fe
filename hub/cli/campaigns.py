"""`nightdesk run` and `nightdesk campaign`."""

from pathlib import Path
from typing import Annotated

import typer

from hub.cli.options import ToOption, WorkspaceOption
from hub.cli.output import JsonOption, print_records

CampaignId = Annotated[str, typer.Argument(metavar="ID", help="As `campaign list` shows it.")]


def run(
    task: Annotated[Path, typer.Argument(metavar="TASK.md")],
    workspace: WorkspaceOption = None,
    to: ToOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a campaign and follow it. Exits 0 only if it ends completed."""
    from hub.cli.client import ApiClient
    from hub.cli.following import follow_campaign
    from hub.settings.textfiles import read_text

    client = ApiClient()
    body = {"plan": read_text(task), "source": str(task)[-500:], "workspace": workspace, "to": to}
    follow_campaign(client, client.call("POST", "campaigns", body=body)["id"], as_json)


def listed(as_json: JsonOption = False) -> None:
    """List the latest campaigns."""
    from hub.cli.client import ApiClient

    columns = {"ID": "id", "STATUS": "status", "TITLE": "title", "BRANCH": "branch", "ANSWERS IN": "address"}
    print_records(ApiClient().call("GET", "campaigns")["campaigns"], columns, "There are no campaigns yet.", as_json)


def status(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Show a campaign's phases."""
    from hub.cli.client import ApiClient
    from hub.cli.following import show_campaign

    show_campaign(ApiClient().call("GET", "campaigns", campaign), as_json)


def follow(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Follow a campaign until it ends or needs a person."""
    from hub.cli.client import ApiClient
    from hub.cli.following import follow_campaign

    follow_campaign(ApiClient(), campaign, as_json)


def pause(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Pause a campaign: its turns stop, and its work stays."""
    _send_action(campaign, "pause", as_json)


def resume(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Resume a paused campaign."""
    _send_action(campaign, "resume", as_json)


def retry(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Retry a parked campaign, with a fresh allowance of whatever ran out."""
    _send_action(campaign, "retry", as_json)


def sign_off(
    campaign: CampaignId,
    phase: Annotated[int | None, typer.Argument(help="Its number, where several wait.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Accept a phase that had no checks to be judged by."""
    _send_action(campaign, "sign-off", as_json, phase)


def cancel(campaign: CampaignId, as_json: JsonOption = False) -> None:
    """Cancel a campaign. Its branches stay."""
    _send_action(campaign, "cancel", as_json)


def _send_action(campaign: str, action: str, as_json: bool, phase: int | None = None) -> None:
    from hub.cli.client import ApiClient
    from hub.cli.following import show_campaign

    show_campaign(ApiClient().call("POST", "campaigns", campaign, body={"action": action, "phase": phase}), as_json)


COMMANDS = (listed, status, follow, pause, resume, retry, sign_off, cancel)
