"""`nightdesk rules`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, harmless, print_json, print_records


def listed(as_json: JsonOption = False) -> None:
    """List what "Always allow" has stored."""
    from hub.cli.client import ApiClient

    columns = {"ID": "id", "WORKSPACE": "workspace", "RULE": "rule", "BY": "added_by"}
    print_records(ApiClient().call("GET", "rules")["rules"], columns, "There are no stored rules.", as_json)


def remove(
    rule: Annotated[str, typer.Argument(metavar="ID", help="As `rules list` shows it.")], as_json: JsonOption = False
) -> None:
    """Remove a rule, so that its call is asked about again."""
    from hub.cli.client import ApiClient

    answer = ApiClient().call("DELETE", "rules", rule)
    print_json(answer) if as_json else typer.echo(harmless(f"Removed: {answer['removed']}"))
