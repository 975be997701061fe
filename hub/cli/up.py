"""`nightdesk up`, `reload` and `link`, and `--version`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json


def up() -> None:
    """Run the hub in the foreground."""
    from hub.cli.serving import serve

    serve()


def reload(as_json: JsonOption = False) -> None:
    """Have the running hub read its settings again."""
    from hub.cli.client import ApiClient

    answer = ApiClient().call("POST", "reload")
    if as_json:
        print_json(answer)
        return
    typer.echo(f"Applied: {', '.join(answer['applied'])}." if answer["applied"] else "There was nothing to apply.")
    if answer["needs_restart"]:
        typer.echo(f"These changes need a restart: {', '.join(answer['needs_restart'])}.")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"nightdesk {version('nightdesk')}")
        raise typer.Exit


def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def link(as_json: JsonOption = False) -> None:
    """Print a link that signs one browser in to the dashboard."""
    from hub.cli.client import ApiClient

    answer = ApiClient().call("POST", "sign-in-links")
    if as_json:
        print_json(answer)
    else:
        typer.echo(answer["url"])
