"""`nightdesk up` and `nightdesk link`."""

import typer

from hub.cli.output import JsonOption, print_json


def up() -> None:
    """Run the hub in the foreground."""
    from hub.cli.serving import serve

    serve()


def link(as_json: JsonOption = False) -> None:
    """Print a link that signs one browser in to the web chat."""
    from hub.cli.client import Client

    answer = Client().call("POST", "sign-in-links")
    print_json(answer) if as_json else typer.echo(answer["url"])
