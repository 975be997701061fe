"""An agent's own slash commands, which work only at the very start of a prompt."""

import asyncio
import re

from hub.core.clock import Clock
from hub.execution.acp.lenient_json import Json, get_dicts, get_str

_COMMAND = re.compile(r"/([\w:.-]+)(?:\s|$)")
_LIST_WAIT = 2.0
"""Seconds to wait for the list of commands, which an agent sends just after it has opened the session."""


class SlashCommands:
    """Keeps the slash commands that one session's agent has listed, and orders a prompt so that they work."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._names: set[str] = set()
        self._listed = asyncio.Event()

    def take_update(self, update: Json) -> None:
        commands = get_dicts(update, "availableCommands")
        self._names = {get_str(command, "name").removeprefix("/") for command in commands}
        self._listed.set()

    async def arrange(self, context: str, request: str) -> tuple[str, str]:
        """Returns the text to send, and the context that must wait for the next prompt."""
        command = _COMMAND.match(request)
        if command and context:
            if not await self._clock.wait(self._listed, _LIST_WAIT):
                # With no list, it may be a command, or a route as in "/items is empty". This order serves both.
                return f"{request}\n\n{context}", ""
            if command[1] in self._names:
                # Whatever followed would be taken for its arguments.
                return request, context
        return "\n\n".join(filter(None, (context, request))), ""
