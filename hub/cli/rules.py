"""`nightdesk rules`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json, print_records, printable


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
    if as_json:
        print_json(answer)
    else:
        typer.echo(printable(f"Removed: {answer['removed']}"))
