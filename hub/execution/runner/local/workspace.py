"""One configured workspace, with what all its checkouts have in common."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from hub.core.clock import Clock
from hub.core.markup import ending
from hub.core.redaction import Redactor
from hub.execution.runner.local.bases import Bases
from hub.execution.runner.local.file_saves import FileSaves
from hub.execution.runner.local.git import IDENTITY, Git, checkout_error
from hub.execution.runner.local.refs import migrate_refs
from hub.execution.runner.local.source import Source
from hub.sandbox.confinement import Confinement
from hub.sandbox.environment import scrubbed_environment
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.work import WorkspaceSettings
from hub.store.blobs import Blobs
from hub.store.saved_files import SavedFiles

_SETUP_OUTPUT = 1500
_STILL_THERE = 1
"""Seconds for which a folder that was found is not looked for again. One turn asks several times."""
_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Machine:
    home: Home
    launcher: Launcher
    blobs: Blobs
    saved_files: SavedFiles
    clock: Clock
    sandboxed: Callable[[], Awaitable[bool]]
    """Whether git and `setup` are to be confined."""


@dataclass(frozen=True)
class Repository:
    source: Source
    bases: Bases


class Workspace:
    def __init__(self, name: str, settings: WorkspaceSettings, machine: Machine) -> None:
        self.name = name
        self.settings = settings
        self.machine = machine
        self.cache = machine.home.caches / name
        self.env = IDENTITY | settings.env
        self._looking = asyncio.Lock()
        self._looked = False
        self._found_until = 0.0
        self._repository: Repository | None = None
        self._own_folder_saves: FileSaves | None = None

    def file_saves(self, folder: Path) -> FileSaves:
        """All sessions share those of the workspace's own folder, so that a file is read once."""
        if folder != self.settings.path:
            return FileSaves(folder, self.machine.saved_files, self.machine.home.root)
        if not self._own_folder_saves:
            self._own_folder_saves = FileSaves(folder, self.machine.saved_files, self.machine.home.root)
        return self._own_folder_saves

    async def require(self, path: Path) -> None:
        if (now := self.machine.clock.monotonic()) < self._found_until:
            return
        if not await asyncio.to_thread(os.path.isdir, path):
            raise checkout_error(
                f"The workspace {self.name} is set to {path}, which is not a folder. Correct its `path` setting."
            )
        self._found_until = now + _STILL_THERE

    async def repository(self, path: Path) -> Repository | None:
        """Looked for once, so that sessions do not move when an agent runs `git init` in a plain folder."""
        async with self._looking:
            if not self._looked:
                source = await Source.find(path, self.machine.launcher)
                if source:
                    await migrate_refs(source.git, await asyncio.to_thread(self._checkouts))
                self._repository = Repository(source, Bases(source.git)) if source else None
                self._looked = source is not None or self.settings.isolation != "checkout"
        return self._repository

    async def git(self, folder: Path, root: Path, git_dir: Path, confinement: Confinement) -> Git:
        """Git where an agent has been, and so may have planted a filter."""
        env = await asyncio.to_thread(scrubbed_environment, Path(os.devnull))
        env |= IDENTITY | _NO_USER_SETTINGS | {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(root)}
        return Git(self.machine.launcher, folder, env, await self._confined(confinement))

    async def set_up(self, command: str, folder: Path, confinement: Confinement, secrets: list[str]) -> None:
        home = self.cache / "home"
        await asyncio.to_thread(home.mkdir, parents=True, exist_ok=True)
        env = await asyncio.to_thread(scrubbed_environment, home, self.cache)
        try:
            done = await self.machine.launcher.run(
                ("/bin/sh", "-c", f"exec 2>&1\n{command}"),
                cwd=folder,
                env=env | self.env,
                confinement=await self._confined(confinement),
                timeout=self.settings.setup_timeout,
                limit=2**16,
            )
        except TimeoutError:
            raise checkout_error(
                f"The `setup` of {self.name} did not finish within {self.settings.setup_timeout:g} seconds. "
                "Make it quicker, or raise `setup_timeout`."
            ) from None
        if done.code:
            output = (done.stdout + done.stderr).decode(errors="replace").strip()
            # The hub learns the copied secrets only from a `prepare` that succeeds.
            output = Redactor(secrets).mask(output)
            last_words = f" Its output ended:\n{ending(output, _SETUP_OUTPUT)}" if output else ""
            raise checkout_error(
                f"The `setup` of {self.name} failed with exit code {done.code}. Put it right and ask again.{last_words}"
            )

    def _checkouts(self) -> set[str]:
        return {record.stem for record in self.machine.home.checkouts.glob("*.json")}

    async def _confined(self, confinement: Confinement) -> Confinement | None:
        return confinement if await self.machine.sandboxed() else None
