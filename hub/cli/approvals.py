"""`nightdesk approvals`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, harmless, plain, print_json

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="As on its card.")]


def listed(as_json: JsonOption = False) -> None:
    """List what waits, in every chat."""
    from hub.cli.client import Client

    waiting = Client().call("GET", "approvals")["approvals"]
    if as_json:
        print_json([{key: each[key] for key in ("id", "address", "workspace", "request")} for each in waiting])
    else:
        shown = [f"{each['id']}, asked in {each['address']}\n{plain(each['request'])}" for each in waiting]
        typer.echo(harmless("\n\n".join(shown)) or "Nothing is waiting for approval.")


def allow(
    approval: ApprovalId,
    always: Annotated[bool, typer.Option("--always", help="And from now on, in that workspace.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Allow a tool call."""
    _decide(approval, "always" if always else "allow", as_json)


def deny(approval: ApprovalId, as_json: JsonOption = False) -> None:
    """Deny a tool call."""
    _decide(approval, "deny", as_json)


def _decide(approval: str, choice: str, as_json: bool) -> None:
    from hub.cli.client import Client

    answer = Client().call("POST", "approvals", approval, body={"choice": choice})
    print_json(answer) if as_json else typer.echo(f"{answer['id']}: {answer['state'].replace('_', ' ')}")
