"""What the commands that make a job share."""

from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from hub.cli.output import print_json, with_shell_commands

ZoneOption = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="An IANA name, such as Europe/Berlin.")]
TextArgument = Annotated[list[str] | None, typer.Argument(metavar="TEXT")]


def create_job(path: str, to: str | None, workspace: str | None, as_json: bool, **request: object) -> None:
    """Posts the request to the route at `path`, without the options that were not given, and prints the job."""
    from hub.cli.client import ApiClient

    query = urlencode({"to": to or "", "workspace": workspace or ""}, errors="replace")
    body = {name: value for name, value in request.items() if value is not None}
    print_job(ApiClient().call("POST", path, body=body, query=query), as_json)


def print_job(job: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        typer.echo(with_shell_commands(job["message"]))
