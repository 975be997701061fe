"""`/desk`, the native command that stands for all of the hub's commands, and for a question."""

from hub.api import Block, BlockKind, ChannelHost, Document, Span, Style

NAME = "desk"
MAX_QUOTE_LENGTH = 500
"""Fits every platform's message, however much of it has to be escaped."""


def as_command(host: ChannelHost, typed: str) -> str | None:
    """`!name …` for what follows `/desk`, or None if that is a question."""
    first, *rest = typed.split(maxsplit=1) or ["help"]
    name = first.removeprefix("!").lower()
    commands = {command.name: command for command in host.commands()}
    # `help me with the login` and `status of the deploy` are questions, as those commands take no such words.
    is_about_one = name == "help" and "".join(rest).strip().removeprefix("!").lower() in commands
    if name in commands and (commands[name].arguments or not rest or is_about_one or first.startswith("!")):
        return " ".join([f"!{name}", *rest])
    return None


def quotation(asker: str, question: str) -> Document:
    """Nobody else sees what is typed into a native command, so the bot repeats it."""
    shown = question if len(question) <= MAX_QUOTE_LENGTH else question[: MAX_QUOTE_LENGTH - 1] + "…"
    return (
        Block(BlockKind.PARAGRAPH, (Span(asker, Style.BOLD), Span(" asks:"))),
        Block(BlockKind.PARAGRAPH, (Span(" ".join(shown.split())),), quoted=True, tight=True),
    )


def refusal(sender_id: str) -> str:
    return f"You are not on this hub's allow-list, so that did nothing. Your id is {sender_id}."
