"""The slash command `/desk`, through which a person gives any of the hub's commands or asks a question."""

from hub.api import Block, BlockKind, ChannelHost, Document, Span, Style

NAME = "desk"
MAX_QUOTE_LENGTH = 500
"""A quote of this length fits in a message on every platform, however much of it has to be escaped."""


def as_command(host: ChannelHost, typed: str) -> str | None:
    """Turns the text after `/desk` into `!name …`. Returns None if the text is a question."""
    first, *rest = typed.split(maxsplit=1) or ["help"]
    name = first.removeprefix("!").lower()
    commands = {command.name: command for command in host.commands()}
    if name not in commands:
        return None
    # `help me with the login` and `status of the deploy` are questions, as those commands take no such words.
    asks_help_on_command = name == "help" and "".join(rest).strip().removeprefix("!").lower() in commands
    if commands[name].arguments or not rest or asks_help_on_command or first.startswith("!"):
        return " ".join([f"!{name}", *rest])
    return None


def quotation(asker: str, question: str) -> Document:
    """Builds the message in which the bot repeats a question, because nobody else sees a slash command's text."""
    shown = question if len(question) <= MAX_QUOTE_LENGTH else question[: MAX_QUOTE_LENGTH - 1] + "…"
    return (
        Block(BlockKind.PARAGRAPH, (Span(asker, Style.BOLD), Span(" asks:"))),
        Block(BlockKind.PARAGRAPH, (Span(" ".join(shown.split())),), quoted=True, tight=True),
    )


def refusal(sender_id: str) -> str:
    return f"You are not on this hub's allow-list, so that did nothing. Your id is {sender_id}."
