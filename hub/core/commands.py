"""Chat commands and buttons: the one registry, into which each feature puts its own."""

import difflib
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from hub.core.errors import InputError
from hub.core.markup import code_span
from hub.core.messages import Reply
from hub.core.turns import Asker, Audience, Role

Handler = Callable[[Asker, str], Awaitable[Reply | str | None]]
"""Takes the text after the command's name or the button's prefix. Its result is posted, as is a `NightdeskError`."""

_NAME = r"[a-z][a-z0-9_]{0,31}"
_CALL = re.compile(rf"[\s\u200b\ufeff]*!((?a:{_NAME}))(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)
_ASKS_FOR_HELP = ("help", "--help", "—help", "–help", "-h", "?")


class Topic(StrEnum):
    """The headings of `!help`, in order."""

    SESSION = "This conversation"
    WORK = "Its work"
    APPROVALS = "Approvals and cost"
    UNATTENDED = "Unattended work"
    MEMORY = "Memory"
    TEAM = "The team"
    OTHER = "More"


@dataclass(frozen=True, slots=True)
class Command:
    """A chat command, which people call as `!name arguments`."""

    name: str
    summary: str
    handler: Handler
    arguments: str = ""
    """The arguments, as `!help` shows them."""
    needs: Role = Role.ASKER
    examples: tuple[str, ...] = ()
    """What may follow its name."""

    @property
    def manual(self) -> str:
        lines = [f"{code_span(f'!{self.name} {self.arguments}')}: {self.summary}."]
        if self.needs is not Role.ASKER:
            lines.append(f"It requires the role {self.needs}.")
        return "\n".join([*lines, *(f"- {code_span(f'!{self.name} {example}')}" for example in self.examples)])


def parse_command(text: str) -> tuple[str, str] | None:
    """Returns the command's name and its arguments, or None if the text does not have a command's shape."""
    call = _CALL.fullmatch(text.replace("\u00a0", " "))
    return (call[1].lower(), (call[2] or "").strip()) if call else None


class Commands:
    """Holds the chat commands and button handlers, checks roles before calling one, and answers `!help`."""

    def __init__(self) -> None:
        self._commands: dict[str, Command] = {}
        self._topics: dict[Topic, list[Command]] = {topic: [] for topic in Topic}
        self._buttons: dict[str, tuple[Handler, Role]] = {}
        self.add(Command("help", "List the commands, or explain one", self._help), topic=Topic.SESSION)

    def __contains__(self, name: str) -> bool:
        return name in self._commands

    def __iter__(self) -> Iterator[Command]:
        return iter(self._commands.values())

    def add(self, *commands: Command, topic: Topic = Topic.OTHER) -> None:
        for command in commands:
            name = command.name
            if name in self or not re.fullmatch(_NAME, name):
                raise InputError(f"The command name {name!r} is taken, or is not one lower-case word. Rename it.")
            self._commands[name] = command
        self._topics[topic] += commands

    def divert(self, name: str, arguments: re.Pattern[str], handler: Handler) -> None:
        """Takes those calls of another feature's command whose arguments have this shape."""
        usual = self._commands[name]

        async def either(asker: Asker, text: str) -> Reply | str | None:
            if arguments.fullmatch(text):
                return await handler(asker, text)
            return await usual.handler(asker, text)

        self._commands[name] = replace(usual, handler=either)

    def add_button(self, prefix: str, handler: Handler, needs: Role = Role.APPROVER) -> None:
        """Handles clicks on buttons whose token is `prefix:…`."""
        self._buttons[prefix] = handler, needs

    def unknown(self, name: str) -> InputError:
        """Returns the error for a command that does not exist, which suggests the nearest name."""
        nearest = difflib.get_close_matches(name, self._commands, n=1)
        hint = f" Did you mean `!{nearest[0]}`?" if nearest else ""
        return InputError(f"There is no command {code_span(f'!{name}')}.{hint} `!help` lists them.")

    async def run(self, asker: Asker, name: str, arguments: str) -> Reply | str | None:
        command = self._commands[name]
        # Else `!lesson help` would teach that word, and `!pr help` would push.
        if arguments.lower() in _ASKS_FOR_HELP:
            return command.manual
        asker.require(command.needs)
        return await command.handler(asker, arguments)

    async def press(self, asker: Asker, token: str) -> Reply | str | None:
        prefix, _, rest = token.partition(":")
        if prefix not in self._buttons:
            return None
        handler, needs = self._buttons[prefix]
        asker.require(needs)
        return await handler(asker, rest)

    async def _help(self, asker: Asker, arguments: str) -> str:
        words = arguments.lower().split()
        if len(words) == 1:
            name = words[0].lstrip("!/")[:40]
            if name not in self:
                raise self.unknown(name)
            return self._commands[name].manual
        lead = (
            "Write what you want done" if asker.audience is Audience.PRIVATE else "Mention me with what you want done"
        )
        parts = [f"{lead}, or use a command. `!help NAME` shows how to write one."]
        for topic, listed in self._topics.items():
            if listed:
                parts.append("\n".join([f"**{topic}**", *(f"- `!{each.name}`: {each.summary}" for each in listed)]))
        return "\n\n".join(parts)
