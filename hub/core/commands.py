"""Chat commands and buttons: the one registry, into which each feature puts its own."""

import difflib
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace

from hub.core.errors import InputError
from hub.core.messages import Reply
from hub.core.turns import Asker, Role

Handler = Callable[[Asker, str], Awaitable[Reply | str | None]]
"""Takes the text after the command's name or the button's prefix. Its result is posted, as is a `NightdeskError`."""

_NAME = r"[a-z][a-z0-9_]{0,31}"
_CALL = re.compile(rf"[\s\u200b\ufeff]*!((?a:{_NAME}))(?:\s+(.*))?", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    summary: str
    handler: Handler
    arguments: str = ""
    """As `!help` shows them."""
    needs: Role = Role.ASKER


def parse_command(text: str) -> tuple[str, str] | None:
    """The name and the rest, if the text has a command's shape."""
    call = _CALL.fullmatch(text.replace("\u00a0", " "))
    return (call[1].lower(), (call[2] or "").strip()) if call else None


class Commands:
    def __init__(self) -> None:
        self._commands: dict[str, Command] = {}
        self._buttons: dict[str, tuple[Handler, Role]] = {}
        self.add(Command("help", "List the commands", self._help))

    def __contains__(self, name: str) -> bool:
        return name in self._commands

    def __iter__(self) -> Iterator[Command]:
        return iter(self._commands.values())

    def add(self, command: Command) -> None:
        if command.name in self or not re.fullmatch(_NAME, command.name):
            raise InputError(f"The command name {command.name!r} is taken, or is not one lower-case word. Rename it.")
        self._commands[command.name] = command

    def divert(self, name: str, arguments: re.Pattern[str], handler: Handler) -> None:
        """Takes those calls of another feature's command whose arguments have this shape."""
        usual = self._commands[name]

        async def either(asker: Asker, text: str) -> Reply | str | None:
            return await (handler if arguments.fullmatch(text) else usual.handler)(asker, text)

        self._commands[name] = replace(usual, handler=either)

    def add_button(self, prefix: str, handler: Handler, needs: Role = Role.APPROVER) -> None:
        """Handles clicks on buttons whose token is `prefix:…`."""
        self._buttons[prefix] = handler, needs

    def unknown(self, name: str) -> InputError:
        nearest = difflib.get_close_matches(name, self._commands, n=1)
        hint = f" Did you mean `!{nearest[0]}`?" if nearest else ""
        return InputError(f"There is no command `!{name}`.{hint} `!help` lists them.")

    async def run(self, asker: Asker, name: str, arguments: str) -> Reply | str | None:
        asker.require(self._commands[name].needs)
        return await self._commands[name].handler(asker, arguments)

    async def press(self, asker: Asker, token: str) -> Reply | str | None:
        prefix, _, rest = token.partition(":")
        if prefix not in self._buttons:
            return None
        handler, needs = self._buttons[prefix]
        asker.require(needs)
        return await handler(asker, rest)

    async def _help(self, asker: Asker, arguments: str) -> str:
        lines = [f"- `{f'!{command.name} {command.arguments}'.strip()}`: {command.summary}" for command in self]
        return "\n".join(["Write what you want done, or use a command:", *lines])
