"""`nightdesk sessions`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_records


def listed(as_json: JsonOption = False) -> None:
    """List the sessions that were active last."""
    from hub.cli.client import ApiClient

    columns = {"ID": "id", "ADDRESS": "address", "WORKSPACE": "workspace", "BRANCH": "branch", "ACTIVE": "active_at"}
    print_records(ApiClient().call("GET", "sessions")["sessions"], columns, "There are no sessions yet.", as_json)


def export(session: Annotated[str, typer.Argument(help="Its id, as `sessions list` and `!status` show it.")]) -> None:
    """Print a session's transcript as JSON Lines."""
    from hub.cli.client import ApiClient

    typer.echo(ApiClient().fetch("GET", "sessions", session, "transcript"), nl=False)
