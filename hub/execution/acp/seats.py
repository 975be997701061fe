"""A session's place in the pool: its conversation, and the process that it holds for it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from hub.core.clock import Clock, Timer
from hub.execution.acp import homes
from hub.execution.acp.conversation import AgentSession
from hub.execution.acp.launch import Agent
from hub.execution.acp.presets.guidance import read_guidance
from hub.execution.acp.process import AgentProcess
from hub.execution.acp.workplace import Workplace
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.turns import OpenedSession, SessionRequest
from hub.sandbox.child import Child


class Processes:
    """A process ends when its last user lets go of it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._shared: dict[str, AgentProcess] = {}
        self._dedicated: dict[str, AgentProcess] = {}
        self._running: set[AgentProcess] = set()

    def hold(self, agent: Agent, session: str, place: Workplace) -> AgentProcess:
        if not agent.settings.shared:
            spawn = partial(_succeed, self._dedicated.get(session), partial(agent.spawn_for, session, place))
            process = self._dedicated[session] = AgentProcess(spawn, agent.diagnosis, self._clock)
        elif agent.name in self._shared and self._shared[agent.name].alive:
            process = self._shared[agent.name]
        else:
            process = self._shared[agent.name] = AgentProcess(agent.spawn_shared, agent.diagnosis, self._clock)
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


async def _succeed(previous: AgentProcess | None, spawn: Callable[[], Awaitable[Child]]) -> Child:
    """A start rewrites the agent's home, which no earlier process may still be writing to."""
    if previous:
        await previous.end()
    return await spawn()


class Seat:
    """Whoever opens or vacates it holds its lock."""

    def __init__(self, session: str, processes: Processes, clock: Clock) -> None:
        self.session = session
        self.lock = asyncio.Lock()
        self.conversation: AgentSession | None = None
        self.preface = ""
        """For the first prompt: the instructions that a shared process has no other way to get."""
        self.expiry: Timer | None = None
        self._processes = processes
        self._clock = clock
        self._opened_with: object = None

    async def open(self, agent: Agent, request: SessionRequest, place: Workplace) -> OpenedSession:
        sandboxed = await agent.sandboxed()
        wanted = (request.agent, request.tools, place.folder, dict(place.env))
        warm = self.conversation
        if warm:
            warm.process.take_pulse()
        if warm and warm.usable and not warm.busy and (warm.id, self._opened_with) == (request.resume, wanted):
            return OpenedSession(warm.id, remembers=True, sandboxed=sandboxed)
        try:
            conversation, remembers = await self._connect(agent, request, place)
        except RunnerError as error:
            if error.failure is not Failure.SESSION_LOST or request.resume is None:
                raise
            conversation, remembers = await self._connect(agent, replace(request, resume=None), place)
        self.conversation = conversation
        self._opened_with = wanted
        return OpenedSession(conversation.id, remembers, sandboxed)

    async def vacate(self) -> None:
        conversation = self.conversation
        self.conversation = None
        if conversation:
            await self._leave(conversation)

    async def _connect(self, agent: Agent, request: SessionRequest, place: Workplace) -> tuple[AgentSession, bool]:
        process = self._processes.hold(agent, self.session, place)
        cost_file = homes.agent_home(agent.hub_home, agent.name, self.session).with_suffix(".cost")
        conversation = AgentSession(agent, self.session, process, place.folder, request.tools, cost_file, self._clock)
        try:
            await self.vacate()
            conversation.scratch = await agent.scratch(self.session, place)
            remembers = await self._attach(conversation, request.resume)
            needs_preface = agent.settings.shared and not remembers
            self.preface = (await read_guidance(agent.preset, place)).instructions if needs_preface else ""
        except BaseException:
            await self._leave(conversation)
            raise
        return conversation, remembers

    async def _attach(self, conversation: AgentSession, resume: str | None) -> bool:
        agent = conversation.agent
        try:
            async with self._clock.timeout(agent.settings.start_timeout):
                await conversation.process.ready()
                if resume and await conversation.resume(resume):
                    return True
                await conversation.begin()
                return False
        except TimeoutError:
            error = agent.diagnosis.slow(agent.settings.start_timeout)
            # An agent that hangs on this session would do so for every later message.
            raise (RunnerError(Failure.SESSION_LOST, str(error)) if conversation.id else error) from None

    async def _leave(self, conversation: AgentSession) -> None:
        try:
            await conversation.note_clean_end()
            if conversation.process.users > 1:
                await conversation.leave()
        finally:
            await self._processes.release(conversation.process, self.session)
