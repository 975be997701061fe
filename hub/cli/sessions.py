"""`nightdesk sessions`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json, print_table


def listed(as_json: JsonOption = False) -> None:
    """List the sessions that were active last."""
    from hub.cli.client import Client

    sessions = Client().call("GET", "sessions")["sessions"]
    if as_json:
        print_json(sessions)
    else:
        header = ("ID", "ADDRESS", "WORKSPACE", "BRANCH", "ACTIVE")
        print_table(header, [list(session.values()) for session in sessions], "There are no sessions yet.")


def export(session: Annotated[str, typer.Argument(help="Its id, as `sessions list` and `!status` show it.")]) -> None:
    """Print a session's transcript as JSON Lines."""
    from hub.cli.client import Client

    typer.echo(Client().fetch("GET", "sessions", session, "transcript"), nl=False)
