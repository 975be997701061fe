"""What the commands that make a job share."""

from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from hub.cli.output import for_the_shell, print_json

Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="An IANA name, such as Europe/Berlin.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="TEXT")]


def make(path: str, to: str | None, workspace: str | None, as_json: bool, **request: object) -> None:
    from hub.cli.client import ApiClient

    query = urlencode({"to": to or "", "workspace": workspace or ""}, errors="replace")
    body = {name: value for name, value in request.items() if value is not None}
    report(ApiClient().call("POST", path, body=body, query=query), as_json)


def report(job: dict[str, Any], as_json: bool) -> None:
    print_json(job) if as_json else typer.echo(for_the_shell(job["message"]))
