"""`nightdesk people`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json, print_table, printable

AccountArgument = Annotated[str, typer.Argument(help="Such as slack:U012AB3CD.")]
Code = Annotated[str, typer.Argument(help="As the bot gave it to them, and `people list` shows it.")]
RoleArgument = Annotated[str, typer.Argument(help="asker, approver or owner.")]


def listed(as_json: JsonOption = False) -> None:
    """List the members, and the pairing codes that wait."""
    from hub.cli.client import ApiClient

    answer = ApiClient().call("GET", "people")
    rows = [list(member.values()) for member in answer["people"]]
    rows += [[each["account"], each["name"], "", f"waits, with the code {each['code']}"] for each in answer["waiting"]]
    if as_json:
        print_json(answer)
    else:
        print_table(("ACCOUNT", "NAME", "ROLE", "FROM"), rows, "Nobody is allowed yet.")


def accept(code: Code, role: RoleArgument = "asker", as_json: JsonOption = False) -> None:
    """Let in the person who was given this pairing code."""
    _change("POST", "pairings", code, {"role": role}, as_json)


def role(account: AccountArgument, role: RoleArgument, as_json: JsonOption = False) -> None:
    """Change a paired member's role."""
    _change("POST", "people", account, {"role": role}, as_json)


def remove(account: AccountArgument, as_json: JsonOption = False) -> None:
    """Remove a paired member."""
    _change("DELETE", "people", account, None, as_json)


def _change(method: str, group: str, name: str, body: object, as_json: bool) -> None:
    from hub.cli.client import ApiClient

    answer = ApiClient().call(method, group, name, body=body)
    if as_json:
        print_json(answer)
    else:
        typer.echo(printable(f"{answer['account']}: {answer['role'] or 'not allowed'}"))


COMMANDS = (listed, accept, role, remove)
