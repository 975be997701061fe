"""Starts agent processes for sessions, and ends those that no session uses any more."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from hub.core.clock import Clock
from hub.execution.acp.launch import Agent
from hub.execution.acp.process import AgentProcess
from hub.execution.acp.working_directory import WorkingDirectory
from hub.sandbox.child import Child


class ProcessPool:
    """Starts agent processes and counts their users. A process ends when its last user releases it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._shared: dict[str, AgentProcess] = {}
        self._dedicated: dict[str, AgentProcess] = {}
        self._running: set[AgentProcess] = set()

    def acquire(self, agent: Agent, session: str, workdir: WorkingDirectory) -> AgentProcess:
        if not agent.settings.shared:
            spawn = partial(_spawn_after, self._dedicated.get(session), partial(agent.spawn_for, session, workdir))
            process = AgentProcess(spawn, agent.errors, self._clock)
            self._dedicated[session] = process
        elif agent.name in self._shared and self._shared[agent.name].alive:
            process = self._shared[agent.name]
        else:
            process = AgentProcess(agent.spawn_shared, agent.errors, self._clock)
            self._shared[agent.name] = process
        self._running.add(process)
        process.users += 1
        return process

    async def release(self, process: AgentProcess, session: str) -> None:
        process.users -= 1
        if not process.users:
            await process.end()
            self._running.discard(process)
            if self._dedicated.get(session) is process:
                del self._dedicated[session]

    async def end_all(self) -> None:
        await asyncio.gather(*(process.end() for process in self._running))


async def _spawn_after(previous: AgentProcess | None, spawn: Callable[[], Awaitable[Child]]) -> Child:
    """Ends the previous process before it spawns the next, because a start rewrites the home that both write to."""
    if previous:
        await previous.end()
    return await spawn()
