"""The runner of the hub's own machine."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from hub.agents.pool import AgentPool
from hub.core.clock import Clock
from hub.core.messages import File
from hub.proof.report import Report
from hub.runners.checkouts import Checkout, Diff, Prepared, Retirement, Snapshot, SyncResult
from hub.runners.errors import Failure, RunnerError
from hub.runners.local import pushing
from hub.runners.local.clone import Clone
from hub.runners.local.files import SENT_FILES, changed_within, fingerprint, read_named, remove_tree, write_inside
from hub.runners.local.folders import ScratchFolder, SharedFolder
from hub.runners.local.git import checkout_error
from hub.runners.local.judging import Judge, Subject
from hub.runners.local.probing import Prober
from hub.runners.local.reading import read_committed_file, read_working_file
from hub.runners.local.site import UNFINISHED
from hub.runners.local.source import Source
from hub.runners.local.workspace import Machine, Workspace
from hub.runners.probes import Assessment, HttpProbe, Probe, ProbeResult
from hub.runners.remotes import Change, Pushed, Remote
from hub.runners.turns import AgentStatus, OpenedSession, PermissionAnswer, SessionRequest, TurnEvent, TurnRequest
from hub.runners.verification import VerifyRequest
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs

_CHECKOUT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,127}")

_FOREIGN = "Code from a fork runs only in the sandbox."

_Place = Clone | SharedFolder | ScratchFolder


class LocalRunner:
    def __init__(
        self,
        home: Home,
        agents: Mapping[str, AgentSettings],
        workspaces: Mapping[str, WorkspaceSettings],
        blobs: Blobs,
        clock: Clock,
        chromium: Path | None = None,
    ) -> None:
        self._home = home
        self._launcher = Launcher(home, clock)
        self._pool = AgentPool(agents, self._launcher, home, blobs, clock)
        self._sandbox_settings = {agent.sandbox for agent in agents.values()}
        machine = Machine(home, self._launcher, blobs, self._sandboxed)
        self._workspaces = {name: Workspace(name, settings, machine) for name, settings in workspaces.items()}
        strict = replace(machine, sandboxed=self._require_sandbox)
        self._foreign = {
            name: Workspace(f"{name}@foreign", settings.model_copy(update={"copied": (), "env": {}}), strict)
            for name, settings in workspaces.items()
        }
        self._agents = agents
        self._judge = Judge(machine, chromium)
        self._prober = Prober(machine, clock)
        self._clones: dict[tuple[str, str], Clone] = {}
        self._checkout_of: dict[str, str] = {}

    async def start(self) -> None:
        await self._launcher.sweep()
        await asyncio.to_thread(self._tidy)
        await asyncio.to_thread(self._judge.tidy)
        await self._pool.start()

    async def close(self) -> None:
        await self._pool.close()

    async def agents(self) -> tuple[AgentStatus, ...]:
        return await self._pool.statuses()

    async def prepare(self, checkout: Checkout) -> Prepared:
        async with self._place(checkout) as place:
            return await place.prepare()

    async def save(self, checkout: Checkout, commit_message: str | None = None) -> Snapshot | None:
        async with self._place(checkout) as place:
            return await place.save(commit_message)

    async def diff(self, checkout: Checkout) -> Diff:
        async with self._place(checkout) as place:
            return await place.diff()

    async def sync(self, checkout: Checkout, commit: str | None = None) -> SyncResult:
        async with self._place(checkout) as place:
            return await place.sync(commit)

    async def find_base(self, checkout: Checkout) -> str | None:
        async with self._place(checkout) as place:
            return await place.find_base() if isinstance(place, Clone) else None

    async def place_branch(self, checkout: Checkout, commit: str) -> Snapshot:
        async with self._place(checkout) as place:
            if not isinstance(place, Clone):
                raise checkout_error(f"The workspace {checkout.workspace} has no branches. Check its settings.")
            return await place.place_branch(commit)

    async def fingerprint(self, checkout: Checkout) -> str:
        async with self._place(checkout) as place:
            return await asyncio.to_thread(fingerprint, (await place.workplace()).folder)

    async def changed_within(self, checkout: Checkout, seconds: float) -> bool:
        async with self._place(checkout) as place:
            return await asyncio.to_thread(changed_within, (await place.workplace()).folder, seconds)

    async def read_workspace_file(self, workspace: str, name: str) -> str | None:
        folder = self._workspaces[workspace].settings.path if workspace in self._workspaces else None
        data = await asyncio.to_thread(read_named, folder, name) if folder else None
        return None if data is None else await self._workspaces[workspace].machine.blobs.put(data)

    async def lay_files(self, checkout: Checkout, folder: str, files: tuple[File, ...]) -> tuple[str, ...]:
        names = tuple(f"{SENT_FILES}/{folder}/{file.name}" for file in files)
        async with self._place(checkout) as place:
            root, blobs = (await place.workplace()).folder, self._workspaces[checkout.workspace].machine.blobs
            await asyncio.to_thread(write_inside, root, f"{SENT_FILES}/.gitignore", b"*\n")
            for name, file in zip(names, files, strict=True):
                await asyncio.to_thread(write_inside, root, name, await blobs.get(file.blob))
        return names

    async def remote(self, workspace: str) -> Remote | None:
        source = await self._source(workspace)
        return await pushing.find_remote(source.git, self._workspaces[workspace].settings.base) if source else None

    async def push(self, checkout: Checkout, commit: str) -> Pushed:
        async with self._place(checkout) as place:
            if not (isinstance(place, Clone) and (remote := await self.remote(checkout.workspace))):
                raise _no_remote(checkout.workspace)
            return await place.push(remote, commit)

    async def merge(self, checkout: Checkout, commit: str) -> tuple[str, ...]:
        async with self._place(checkout) as place:
            if not isinstance(place, Clone):
                raise _no_remote(checkout.workspace)
            return await place.merge(commit)

    async def fetch_change(self, workspace: str, ref: str, head: str, base: str) -> Change:
        if not ((source := await self._source(workspace)) and (remote := await self.remote(workspace))):
            raise _no_remote(workspace)
        return await pushing.fetch_change(source.git, remote, ref, head, base)

    async def _source(self, name: str) -> Source | None:
        workspace = self._workspaces.get(name)
        if not (workspace and (path := workspace.settings.path) and workspace.settings.isolation != "none"):
            return None
        await workspace.require(path)
        repository = await workspace.repository(path)
        return repository.source if repository else None

    async def retire(self, checkout: Checkout) -> Retirement:
        # A warm agent could still write while the folder is judged, and would be left in one that is gone.
        for session in [session for session, used in self._checkout_of.items() if used == checkout.id]:
            await self.close_session(session)
        async with self._place(checkout) as place:
            return await place.retire()

    async def read_file(self, checkout: Checkout, name: str, commit: str | None = None) -> str | None:
        async with self._place(checkout) as place:
            subject = await self._subject(checkout, place)
            if commit is None:
                content = await asyncio.to_thread(read_working_file, subject.folder, subject.prefix, name)
            else:
                content = await read_committed_file(subject.source, name, commit)
            return None if content is None else await subject.workspace.machine.blobs.put(content)

    async def verify(self, request: VerifyRequest) -> Report:
        async with self._place(request.checkout) as place:
            if isinstance(place, Clone) and request.commit is None:
                raise checkout_error("This work has a branch, so it is judged by its commit. Save it first.")
            if isinstance(place, ScratchFolder):
                await place.prepare()
            return await self._judge.verify(request, await self._subject(request.checkout, place))

    async def assess_probe(self, probe: Probe) -> Assessment:
        if isinstance(probe, HttpProbe):
            return await self._prober.assess(probe, self._home.checkouts)
        async with self._place(probe.checkout) as place:
            return await self._prober.assess(probe, (await place.workplace()).folder)

    async def run_probe(self, probe: Probe) -> ProbeResult:
        if isinstance(probe, HttpProbe):
            return await self._prober.fetch(probe.url)
        async with self._place(probe.checkout) as place:
            return await self._prober.run(probe.command, await place.workplace())

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        if request.checkout.foreign and await self._require_sandbox() and self._agents[request.agent].sandbox == "off":
            raise RunnerError(
                Failure.NO_SANDBOX, f'{_FOREIGN} {request.agent} has sandbox = "off". Choose another agent.'
            )
        async with self._place(request.checkout) as place:
            workplace = await place.workplace()
            await asyncio.to_thread(workplace.cache.mkdir, parents=True, exist_ok=True)
        self._checkout_of[request.session] = request.checkout.id
        return await self._pool.open_session(request, workplace)

    async def close_session(self, session: str, forget: bool = False) -> None:
        self._checkout_of.pop(session, None)
        await self._pool.close_session(session, forget)

    async def start_turn(self, request: TurnRequest) -> None:
        await self._pool.start_turn(request)

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        return await self._pool.turn_events(turn, after)

    async def answer_permission(self, turn: str, request: str, answer: PermissionAnswer) -> None:
        await self._pool.answer_permission(turn, request, answer)

    async def stop_turn(self, turn: str) -> None:
        await self._pool.stop_turn(turn)

    @asynccontextmanager
    async def _place(self, checkout: Checkout) -> AsyncIterator[_Place]:
        try:
            yield await self._find(checkout)
        except OSError as error:
            where = f" at {error.filename}" if error.filename else ""
            raise checkout_error(
                f"The work's files could not be reached{where}: {error.strerror}. Check the disk and its permissions."
            ) from error

    async def _find(self, checkout: Checkout) -> _Place:
        if not _CHECKOUT_ID.fullmatch(checkout.id):
            raise checkout_error(
                f"{checkout.id[:80]!r} is no checkout's id. Use up to 128 letters, digits and hyphens."
            )
        if not (workspace := (self._foreign if checkout.foreign else self._workspaces).get(checkout.workspace)):
            raise checkout_error(
                f"The settings have no workspace {checkout.workspace}. Choose another with !workspace."
            )
        path, isolation = workspace.settings.path, workspace.settings.isolation
        if path is None:
            return ScratchFolder(workspace, self._home.checkouts / checkout.id)
        await workspace.require(path)
        if isolation != "none" and (repository := await workspace.repository(path)):
            if (key := (workspace.name, checkout.id)) not in self._clones:
                self._clones[key] = Clone(checkout, workspace, repository)
            self._clones[key].update(checkout)
            return self._clones[key]
        if isolation == "checkout":
            raise checkout_error(
                f'Git does not track {path}, so it can have no checkouts. Commit it, or set isolation = "none".'
            )
        return SharedFolder(workspace, path)

    async def _subject(self, checkout: Checkout, place: _Place) -> Subject:
        workspace = (self._foreign if checkout.foreign else self._workspaces)[checkout.workspace]
        own = self._home.checkouts / checkout.id
        path = workspace.settings.path
        repository = await workspace.repository(path) if path else None
        source = repository.source if repository else None
        if source and isinstance(place, Clone):
            return Subject(workspace, source, own, source.prefix, is_checkout=True)
        return Subject(workspace, source, path or own, "", is_checkout=False)

    async def _sandboxed(self) -> bool:
        if self._sandbox_settings == {"off"}:
            return False
        problem = await self._launcher.unavailable()
        if problem and self._sandbox_settings == {"required"}:
            raise RunnerError(Failure.NO_SANDBOX, f"The settings require a sandbox. {problem}")
        return problem is None

    async def _require_sandbox(self) -> bool:
        if problem := await self._launcher.unavailable():
            raise RunnerError(Failure.NO_SANDBOX, f"{_FOREIGN} {problem}")
        return True

    def _tidy(self) -> None:
        """Removes what a killed hub had half made or half removed."""
        for folder in self._home.checkouts.glob(f"*{UNFINISHED}"):
            with suppress(OSError):
                remove_tree(folder)


def _no_remote(workspace: str) -> RunnerError:
    return checkout_error(
        f"The workspace {workspace} has no git remote, or no checkouts. Add a remote to its repository."
    )
