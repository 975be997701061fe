"""How a configured agent is started: its command, home, environment and sandbox."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from hub.agents import homes
from hub.agents.failures import Diagnosis
from hub.agents.presets import preset_for
from hub.agents.presets.guidance import Guidance, read_guidance
from hub.agents.presets.preset import Start
from hub.agents.workplace import Workplace
from hub.runners.errors import RunnerError
from hub.runners.turns import AgentStatus
from hub.sandbox.child import Child
from hub.sandbox.confinement import Confinement
from hub.sandbox.environment import scrubbed_environment
from hub.sandbox.launcher import Launcher
from hub.sandbox.programs import find_program
from hub.settings.home import Home
from hub.settings.work import PRESETS, AgentSettings


class Agent:
    def __init__(self, name: str, settings: AgentSettings, launcher: Launcher, hub_home: Home) -> None:
        self.name, self.settings, self.hub_home = name, settings, hub_home
        self.preset = preset_for(settings.preset)
        self.diagnosis = Diagnosis(name, self.preset)
        self._launcher = launcher
        command = settings.command or (PRESETS[settings.preset or ""], *self.preset.arguments)
        # No shell reads the command, and the agent's own HOME is another.
        self._command = tuple(f"{Path.home()}{word[1:]}" if word.startswith("~/") else word for word in command)

    async def status(self) -> AgentStatus:
        try:
            sandboxed = await self.sandboxed()
        except RunnerError as error:
            return AgentStatus(self.name, sandboxed=False, problem=str(error))
        problem = "" if await asyncio.to_thread(self._is_installed) else str(self.diagnosis.missing(self._command[0]))
        warning = ""
        if self.settings.sandbox == "auto" and not sandboxed:
            warning = f"The agent {self.name} runs with no sandbox. {await self._launcher.unavailable()}"
        return AgentStatus(self.name, sandboxed, problem, warning)

    async def sandboxed(self) -> bool:
        if self.settings.sandbox == "off":
            return False
        reason = await self._launcher.unavailable()
        if reason and self.settings.sandbox == "required":
            raise self.diagnosis.unconfined(reason)
        return not reason

    async def spawn_for(self, session: str, place: Workplace) -> Child:
        guidance = await read_guidance(self.preset, place)
        home = homes.agent_home(self.hub_home, self.name, session)
        confinement = place.confinement if await self.sandboxed() else None
        env, confinement = await asyncio.to_thread(self._furnish, home, place, guidance, confinement)
        return await self._spawn(place.folder, env, confinement)

    async def spawn_shared(self) -> Child:
        """It serves every workspace, so it gets the environment and the instructions of none."""
        home = homes.agent_home(self.hub_home, self.name, None)
        env, _ = await asyncio.to_thread(self._furnish, home, None, Guidance(), None)
        return await self._spawn(home, env, None)

    async def _spawn(self, folder: Path, env: Mapping[str, str], confinement: Confinement | None) -> Child:
        try:
            return await self._launcher.spawn(self._command, cwd=folder, env=env, confinement=confinement)
        except FileNotFoundError as error:
            if error.filename in (folder, str(folder)):
                raise
            raise self.diagnosis.missing(self._command[0]) from None

    def _is_installed(self) -> bool:
        try:
            find_program(self._command[0], self.hub_home.root, self._environment(self.hub_home.agent_homes, None))
        except OSError:
            return False
        return True

    def _environment(self, home: Path, place: Workplace | None) -> dict[str, str]:
        wanted = self.preset.variables
        keys = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, like) for like in wanted)}
        scrubbed = scrubbed_environment(home, place.cache if place else None)
        return {**scrubbed, **keys, **(place.env if place else {}), **self.settings.env}

    def _furnish(
        self, home: Path, place: Workplace | None, guidance: Guidance, confinement: Confinement | None
    ) -> tuple[dict[str, str], Confinement | None]:
        env = self._environment(home, place)
        setup = self.preset.set_up(Start(home, place.folder if place else None, env))
        files = {**setup.files, **guidance.files(self.preset)}
        owned = (*setup.files, *self.preset.owned, *guidance.places(self.preset))
        homes.furnish(home, owned, files)
        mounts = homes.place_sign_in(home, self._sign_in_files(), link=confinement is None)
        if confinement:
            confinement = replace(
                confinement,
                writable=(*confinement.writable, home),
                readable=(*confinement.readable, *self.settings.readable),
                frozen=(*confinement.frozen, *(home / name for name in owned)),
                mounts=(*confinement.mounts, *mounts),
            )
        return {**env, **setup.env}, confinement

    def _sign_in_files(self) -> dict[str, Path]:
        """By their names in the agent's home."""
        files = dict(self.preset.sign_in_files())
        for path in self.settings.sign_in:
            plain = Path(os.path.normpath(path))
            if Path.home() not in plain.parents:
                raise self.diagnosis.misplaced(path)
            files[str(plain.relative_to(Path.home()))] = plain
        return files
