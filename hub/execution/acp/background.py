"""Tracks what an agent has running while no prompt is open."""

import asyncio
import os
from contextlib import suppress

import psutil

from hub.execution.acp.lenient_json import Json, get_dicts, get_str
from hub.execution.acp.process import AgentProcess

MOST_TASKS = 20
"""The most background tasks that are reported to the hub."""
_LONGEST_NAME = 2_000
_TIMER_TOOLS = ("CronCreate", "ScheduleWakeup", "cron_create", "loop_wakeup")


class BackgroundWork:
    """Tracks one session's background work.

    ACP's version 1 has no message for it. Claude reports its own. For any other agent it is the tool calls that are
    still in progress, and the processes that have started since the session was opened.
    """

    def __init__(self, process: AgentProcess, counts_processes: bool) -> None:
        self._process = process
        self._counts_processes = counts_processes
        self._own_processes: set[psutil.Process] = set()
        self._commands: tuple[str, ...] = ()
        self._tasks: tuple[str, ...] = ()
        self._timers: tuple[str, ...] = ()
        self._calls: dict[str, str] = {}
        """The title of each call in progress, by its id."""
        self._gets_reports = False
        self.is_working = False
        """Whether the agent has said that its model is at work."""

    @property
    def announced(self) -> tuple[str, ...]:
        """The work that the agent itself knows of, and so may report on."""
        running = self._tasks if self._gets_reports else self._calls.values()
        return (*running, *self._timers)

    async def note_own_processes(self) -> None:
        if self._counts_processes:
            self._own_processes = await asyncio.to_thread(self._process.family)

    async def pending(self) -> tuple[str, ...]:
        """Returns the name of each unfinished task. For an agent that has died, these are the last ones seen."""
        if self._counts_processes and self._process.alive:
            commands = await asyncio.to_thread(self._new_commands)
            if self._process.alive:
                self._commands = commands
        # The processes are most likely those of the announced work, which is not to be named twice.
        return tuple(dict.fromkeys(self.announced or self._commands))[:MOST_TASKS]

    def forget_calls(self) -> None:
        """Forgets the open calls of a turn that was interrupted, because the agent will never close them."""
        self._calls.clear()

    def take_report(self, message: Json) -> None:
        """Reads one of the messages that Claude passes on from its SDK."""
        self._gets_reports = True
        match message.get("subtype"):
            case "session_state_changed":
                self.is_working = message.get("state") != "idle"
            case "background_tasks_changed":
                # Ambient tasks are Claude's own housekeeping.
                tasks = [task for task in get_dicts(message, "tasks") if not task.get("ambient")]
                self._tasks = tuple(get_str(task, "description")[:_LONGEST_NAME] or "a task" for task in tasks)

    def take_update(self, update: Json) -> None:
        call = str(update.get("toolCallId"))
        status = update.get("status")
        if status == "in_progress" and len(self._calls) < MOST_TASKS:
            self._calls[call] = get_str(update, "title")[:_LONGEST_NAME] or self._calls.get(call, "a tool call")
        elif status in ("completed", "failed"):
            self._calls.pop(call, None)
        # Presets turn an agent's timers off. One that runs with no preset keeps them, and they end with it.
        name = get_str(update, "_meta", "claudeCode", "toolName") or get_str(update, "_meta", "toolName")
        if name in _TIMER_TOOLS and status == "completed":
            self._timers = (f"a timer set with {name}",)

    def _new_commands(self) -> tuple[str, ...]:
        new = self._process.family() - self._own_processes
        pids = {process.pid for process in new}
        commands = []
        for process in sorted(new, key=lambda process: process.pid):
            with suppress(psutil.Error):
                if process.ppid() not in pids:
                    command = os.fsencode(" ".join(process.cmdline()) or process.name())
                    commands.append(command.decode(errors="replace")[:_LONGEST_NAME])
        return tuple(commands)
