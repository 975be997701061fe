"""Starts the sandbox, the agents and the browser, in a throwaway home that no running hub knows."""

from collections.abc import AsyncIterator

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.protocol import Runner
from hub.execution.runner.turns import (
    AgentStatus,
    Ending,
    PermissionAnswer,
    PermissionAsked,
    SessionRequest,
    TextSaid,
    TurnEnded,
    TurnRequest,
)
from hub.ops.doctor.findings import DoctorFinding, FindingStatus
from hub.sandbox.confinement import Confinement
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs

_NAME = "doctor"
_PROMPT = "This is a check of the connection. Answer with the one word: ready"
_ANSWERING = 120


async def check_sandbox(launcher: Launcher, settings: Settings | None) -> AsyncIterator[DoctorFinding]:
    if not (problem := await launcher.unavailable()):
        yield DoctorFinding("sandbox", FindingStatus.OK, "It works.")
    else:
        required = settings and any(agent.sandbox == "required" for agent in settings.agents.values())
        yield DoctorFinding("sandbox", FindingStatus.FAILED if required else FindingStatus.WARNING, problem)


async def check_browser(
    launcher: Launcher, scratch: Home, settings: Settings | None, clock: Clock
) -> AsyncIterator[DoctorFinding]:
    from hub.proof.browser import open_browser
    from hub.proof.shell import CommandRunner

    confined = not (settings and {agent.sandbox for agent in settings.agents.values()} == {"off"})
    sandbox = Confinement() if confined and not await launcher.unavailable() else None
    shell = CommandRunner(launcher, clock, scratch.root, {}, sandbox)
    chromium = settings.proof.chromium if settings else None
    async with open_browser(shell, scratch.root / "browser", chromium) as browser:
        await (await browser.new_page()).screenshot()
        found = DoctorFinding("browser", FindingStatus.OK, f"Chromium {browser.version} starts and takes a picture.")
    yield found


async def check_agents(
    home: Home, scratch: Home, settings: Settings, prompt: bool, clock: Clock
) -> AsyncIterator[DoctorFinding]:
    if not settings.agents:
        from hub.engine.turns.prompter import NO_AGENT

        raise NightdeskError(NO_AGENT)
    agents = {name: _found_from(home, agent) for name, agent in settings.agents.items()}
    runner = LocalRunner(scratch, agents, {_NAME: WorkspaceSettings()}, Blobs(scratch.blobs), clock)
    await runner.start()
    try:
        for number, agent in enumerate(await runner.agents()):
            try:
                found = FindingStatus.OK, await _visit(runner, agent, f"{_NAME}{number}", prompt, clock)
            except NightdeskError as error:
                found = FindingStatus.FAILED, str(error)
            yield DoctorFinding(f"agent {agent.name}", *found)
    finally:
        await runner.close()


def _found_from(home: Home, agent: AgentSettings) -> AgentSettings:
    """A relative command belongs to the real home."""
    if not (agent.command and "/" in agent.command[0] and not agent.command[0].startswith("~")):
        return agent
    return agent.model_copy(update={"command": (str(home.root / agent.command[0]), *agent.command[1:])})


async def _visit(runner: Runner, agent: AgentStatus, session: str, prompt: bool, clock: Clock) -> str:
    if agent.problem:
        raise NightdeskError(agent.problem)
    opened = await runner.open_session(SessionRequest(session, agent.name, Checkout(session, _NAME)))
    shaken = f"It opened a session {'in the' if opened.sandboxed else 'with no'} sandbox"
    if not prompt:
        return f"{shaken}. --prompt would show whether its model answers."
    try:
        async with clock.timeout(_ANSWERING):
            return f"{shaken}, and answered: {await _answer(runner, session)}"
    except TimeoutError:
        raise NightdeskError(f"{shaken}, but gave no answer in {_ANSWERING} s. Try it in a terminal.") from None


async def _answer(runner: Runner, session: str) -> str:
    await runner.start_turn(TurnRequest(session, session, _PROMPT))
    said = ""
    seen = 0
    while True:
        for event in await runner.turn_events(session, seen):
            seen = event.number
            match event:
                case TextSaid():
                    said += event.text
                case PermissionAsked():
                    await runner.answer_permission(session, event.request, PermissionAnswer.DENY)
                case TurnEnded(ending=Ending.FINISHED) if said.strip():
                    return " ".join(said.split())[:100]
                case TurnEnded():
                    raise NightdeskError(event.detail or "It ended its turn with no answer. Try it in a terminal.")
