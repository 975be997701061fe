"""`nightdesk chat`."""

import sys
from typing import Annotated

import typer

from hub.cli.output import JsonOption
from hub.core.errors import InputError


def chat(
    message: Annotated[list[str] | None, typer.Argument(help="Print the answer to this, and exit.")] = None,
    name: Annotated[str, typer.Option("--name", help="Which of the terminal's conversations.")] = "main",
    as_json: JsonOption = False,
) -> None:
    """Talk to the agent in the terminal. With a message, exits 1 unless its turn completes."""
    from hub.cli.terminal import TerminalClient, ask_once

    terminal = TerminalClient(name)
    if message or not sys.stdin.isatty():
        text = " ".join(message) if message else sys.stdin.buffer.read().decode(errors="replace")
        if not text.strip():
            raise InputError('There is no message. Write one, such as: nightdesk chat "what does this project do?"')
        raise typer.Exit(0 if ask_once(terminal, text, as_json) else 1)
    from hub.cli.conversation import run_interactive_chat

    run_interactive_chat(terminal)
