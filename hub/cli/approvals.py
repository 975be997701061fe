"""`nightdesk approvals`."""

from typing import Annotated

import typer

from hub.cli.output import JsonOption, markdown_to_text, print_json, printable

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="As on its card.")]


def listed(as_json: JsonOption = False) -> None:
    """List the tool calls and questions that wait, in every chat."""
    from hub.cli.client import ApiClient

    waiting = ApiClient().call("GET", "approvals")["approvals"]
    if as_json:
        print_json([{key: each[key] for key in ("id", "address", "workspace", "request")} for each in waiting])
    else:
        shown = [f"{each['id']}, asked in {each['address']}\n{markdown_to_text(each['request'])}" for each in waiting]
        typer.echo(printable("\n\n".join(shown)) or "Nothing is waiting for approval.")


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


def answer(
    approval: ApprovalId,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An option's letter or label, or your own words.")],
    as_json: JsonOption = False,
) -> None:
    """Answer an agent's question."""
    _decide(approval, "answer", as_json, " ".join(text))


def _decide(approval: str, choice: str, as_json: bool, text: str = "") -> None:
    from hub.cli.client import ApiClient

    result = ApiClient().call("POST", "approvals", approval, body={"choice": choice, "text": text})
    state = "answered" if choice == "answer" else result["state"].replace("_", " ")
    if as_json:
        print_json(result)
    else:
        typer.echo(f"{result['id']}: {state}")
