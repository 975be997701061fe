"""The `!spawn` command."""

import re
import shlex
from contextlib import suppress

from hub.core.commands import Command
from hub.core.errors import InputError
from hub.core.turns import Asker
from hub.core.verbs import lone_verb
from hub.engine.turns.sessions import Sessions
from hub.features.subagents.launching import SubagentLauncher

_LEADING_RUN = re.compile(r"\Arun\s+(?=[\"“])")
"""People also write `!spawn run "TASK"`."""
_QUOTED_TASKS = re.compile(r'(?:"(?:[^"\\]|\\.)*"\s*)+')
_LIST_MARKER = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


class SpawnCommand:
    """Starts subagents from chat, on the work of the thread's session."""

    def __init__(self, launcher: SubagentLauncher, sessions: Sessions) -> None:
        self._launcher = launcher
        self._sessions = sessions

    def command(self) -> Command:
        return Command("spawn", "Start subagents, each in its own checkout", self._spawn, '"TASK" "TASK"…')

    async def _spawn(self, asker: Asker, arguments: str) -> None:
        if lone_verb(arguments):
            raise InputError(
                "Subagents are turns of this thread: `!queue` lists them, and `!stop` ends them. "
                "To start one, put its task in quotes."
            )
        tasks = split_tasks(arguments)
        if not tasks:
            raise InputError(
                'Give each subagent its task: `!spawn "write the tests" "update the docs"`, or one task per line.'
            )
        await self._launcher.launch(asker, tasks, parent=await self._sessions.for_conversation(asker))


def split_tasks(text: str) -> list[str]:
    """Reads tasks that are each in quotes, or else one task from each line."""
    text = _LEADING_RUN.sub("", text).replace("“", '"').replace("”", '"')
    if _QUOTED_TASKS.fullmatch(text):
        with suppress(ValueError):
            return [task for task in shlex.split(text) if task.strip()]
    return [_LIST_MARKER.sub("", line) for line in text.splitlines() if line.strip()]
