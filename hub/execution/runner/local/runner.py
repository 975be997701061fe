"""The runner that works on this machine."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hub.core.clock import Clock
from hub.core.messages import File
from hub.core.questions import QuestionAnswer
from hub.core.secret_scan import CopiedContents
from hub.execution.acp.pool import AgentPool
from hub.execution.runner.checkouts import (
    Checkout,
    Diff,
    FolderSave,
    PrepareResult,
    RetireResult,
    SaveComparison,
    SavePoint,
    Snapshot,
    SyncResult,
    UndoResult,
)
from hub.execution.runner.environments import DiskUse, PreviewRequest, StartedApp
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local import authorship, copy_guard, lent_history, package_caches, pushing
from hub.execution.runner.local.bases import BaseCommit
from hub.execution.runner.local.checkout_folder import UNFINISHED
from hub.execution.runner.local.checkpoints import PackListener
from hub.execution.runner.local.clone import Clone
from hub.execution.runner.local.disk_use import trim_and_measure
from hub.execution.runner.local.environments.provisioning import Environments
from hub.execution.runner.local.files import SENT_FILES, changed_within, fingerprint, read_user_path, remove_tree
from hub.execution.runner.local.folders import ScratchFolder
from hub.execution.runner.local.gate_runner import GateRunner
from hub.execution.runner.local.git import checkout_error
from hub.execution.runner.local.kept import forget_reason, note_reason
from hub.execution.runner.local.locator import ONLY_SANDBOXED, CheckoutLocator, CheckoutStorage
from hub.execution.runner.local.previews import PreviewRunner
from hub.execution.runner.local.probing import ProbeRunner
from hub.execution.runner.local.read_only import lay_read_only
from hub.execution.runner.local.reading import read_committed_file, read_working_file
from hub.execution.runner.local.session_hosts import SessionHosts
from hub.execution.runner.local.source import looks_like_git
from hub.execution.runner.local.workspace import RunnerContext
from hub.execution.runner.probes import Assessment, HttpProbe, Probe, ProbeResult
from hub.execution.runner.remotes import CommitMessage, FetchedPullRequest, PushResult, PushReview, Remote, RemoteBranch
from hub.execution.runner.turns import (
    AgentStatus,
    HostAnswer,
    LateTurn,
    Notice,
    OpenedSession,
    PermissionAnswer,
    SessionRequest,
    TurnEvent,
    TurnRequest,
)
from hub.execution.runner.verification import VerifyRequest
from hub.proof.discovery.project import Project
from hub.proof.proposal import valid_proposal
from hub.proof.report import Report
from hub.sandbox.launcher import Launcher
from hub.sandbox.links import write_inside
from hub.sandbox.network.rules import NetworkRules
from hub.settings.home import Home
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs
from hub.store.saved_files import SavedFiles


class LocalRunner:
    """Implements `Runner` with checkouts, agents and the gate on this machine."""

    def __init__(
        self,
        home: Home,
        agents: Mapping[str, AgentSettings],
        workspaces: Mapping[str, WorkspaceSettings],
        blobs: Blobs,
        clock: Clock,
        chromium: Path | None = None,
        author: str | None = None,
    ) -> None:
        self._home = home
        self.launcher = Launcher(home, clock)
        self._pool = AgentPool(agents, self.launcher, home, blobs, clock)
        self._agents = agents
        self._workspaces = workspaces
        self._blobs = blobs
        self._clock = clock
        self._context = RunnerContext(
            home, self.launcher, blobs, SavedFiles(home.saved_files), clock, self._sandboxed, author
        )
        self._environments = Environments(self._context, all(agent.sandbox != "off" for agent in agents.values()))
        self.locator = CheckoutLocator(workspaces, self._context, self._environments)
        self._gate = GateRunner(self._context, self._environments, chromium)
        self._previews = PreviewRunner(self._gate)
        self._checkout_of: dict[str, str] = {}
        self._hosts_of: dict[str, SessionHosts] = {}

    async def start(self) -> None:
        await self.launcher.sweep()
        await asyncio.to_thread(self._remove_unfinished)
        await self._environments.start()
        await self._gate.start()
        await self.locator.find_repositories()
        await self._pool.start()

    async def close(self) -> None:
        await self._pool.close()
        await self._previews.close()
        await self._gate.close()
        await self._environments.close()

    async def agents(self) -> tuple[AgentStatus, ...]:
        return await self._pool.statuses()

    async def prepare(self, checkout: Checkout, wait: bool = True) -> PrepareResult:
        async with self.locator.of(checkout) as storage:
            if not isinstance(storage, Clone):
                return await storage.prepare()
            if not await self.locator.has_folder(checkout) or await storage.must_start_over():
                # A warm agent would be left in the folder that is gone.
                await self.close_sessions_in(checkout)
            return await storage.prepare(checkout.hosts, wait)

    async def build_environment(self, workspace: str, fetch: bool) -> None:
        settings = self._workspaces[workspace]
        # A plain folder is left unopened, as it may yet become a repository.
        is_repository = settings.path is not None and await asyncio.to_thread(looks_like_git, settings.path)
        if not (settings.url or is_repository):
            return
        checkout = Checkout("ahead", workspace)
        async with self.locator.of(checkout) as storage:
            if isinstance(storage, Clone):
                await self._environments.build_ahead(self.locator.workspace(checkout), fetch)

    async def trim_disk(self, workspace: str, checkouts: tuple[str, ...]) -> DiskUse:
        finder = self._environments.finder(self.locator.workspace(Checkout("", workspace)))
        return await trim_and_measure(finder, checkouts)

    async def find_proof(self, checkout: Checkout, as_guess: bool = True) -> str | None:
        async with self.locator.of(checkout) as storage:
            location = await self.locator.locate_work(checkout, storage)
            if location.source and location.is_checkout and checkout.base_commit:
                text = await self._environments.recipes.proposal(location.source, checkout.base_commit, as_guess)
            else:
                text = await asyncio.to_thread(lambda: valid_proposal(Project.in_folder(location.folder), as_guess))
        return await self._blobs.put(text.encode()) if text else None

    async def write_file(self, checkout: Checkout, name: str, blob: str) -> None:
        async with self.locator.of(checkout) as storage:
            await storage.working_directory()
            location = await self.locator.locate_work(checkout, storage)
            await asyncio.to_thread(write_inside, location.folder, location.prefix + name, await self._blobs.get(blob))

    async def start_preview(self, request: PreviewRequest) -> StartedApp:
        async with self.locator.of(request.checkout) as storage:
            return await self._previews.start(request, await self.locator.locate_work(request.checkout, storage))

    async def stop_preview(self, checkout: Checkout) -> None:
        await self._previews.stop(checkout.id)

    async def connect_preview(self, checkout: Checkout, port: int) -> str:
        return await self._previews.connect(checkout.id, port)

    async def send_to_preview(self, checkout: Checkout, connection: str, data: str) -> None:
        await self._previews.send(checkout.id, connection, data)

    async def read_from_preview(self, checkout: Checkout, connection: str) -> str:
        return await self._previews.read(checkout.id, connection)

    async def save(
        self,
        checkout: Checkout,
        commit_message: str | None = None,
        during_turn: bool = False,
        on_pack: PackListener | None = None,
    ) -> Snapshot | None:
        async with self.locator.of(checkout) as storage:
            self._note_save(checkout)
            return await storage.save(commit_message, during_turn, on_pack) if isinstance(storage, Clone) else None

    async def save_folder(self, checkout: Checkout) -> FolderSave | None:
        async with self.locator.of(checkout) as storage:
            self._note_save(checkout)
            return None if isinstance(storage, Clone) else await storage.save()

    async def compare_saves(self, checkout: Checkout, before: SavePoint, after: SavePoint) -> SaveComparison:
        async with self.locator.of(checkout) as storage:
            return await storage.compare(before, after)

    async def undo(self, checkout: Checkout, before: SavePoint, after: SavePoint) -> UndoResult:
        async with self.locator.of(checkout) as storage:
            return await storage.undo(before, after)

    async def diff(self, checkout: Checkout) -> Diff:
        async with self.locator.of(checkout) as storage:
            diff = await storage.diff()
            if not (diff.patch and self.locator.workspace(checkout).settings.copied):
                return diff
            copied = await self._copied_contents(checkout, storage)
            patch = await asyncio.to_thread(copy_guard.without_copies, await self._blobs.get(diff.patch), copied)
            return replace(diff, patch=await self._blobs.put(patch))

    async def sync(self, checkout: Checkout, commit: str | None = None) -> SyncResult:
        async with self.locator.of(checkout) as storage:
            return await storage.sync(BaseCommit(commit[:12], commit) if commit else None)

    async def find_base(self, checkout: Checkout) -> str | None:
        async with self.locator.of(checkout) as storage:
            return await storage.find_base() if isinstance(storage, Clone) else None

    async def starts_from_foreign_code(self, checkout: Checkout, forks: tuple[str, ...]) -> bool:
        async with self.locator.of(checkout) as storage:
            return isinstance(storage, Clone) and await storage.starts_from_foreign_code(forks)

    async def place_branch(self, checkout: Checkout, commit: str) -> Snapshot:
        async with self.locator.clone(checkout) as clone:
            return await clone.place_branch(commit)

    async def fingerprint(self, checkout: Checkout) -> str:
        async with self.locator.of(checkout) as storage:
            return await asyncio.to_thread(fingerprint, (await storage.working_directory()).folder)

    async def changed_within(self, checkout: Checkout, seconds: float) -> bool:
        async with self.locator.of(checkout) as storage:
            return await asyncio.to_thread(changed_within, (await storage.working_directory()).folder, seconds)

    async def read_workspace_file(self, workspace: str, name: str) -> str | None:
        folder = self._workspaces[workspace].path if workspace in self._workspaces else None
        data = await asyncio.to_thread(read_user_path, folder, name) if folder else None
        return None if data is None else await self._blobs.put(data)

    async def lay_files(self, checkout: Checkout, folder: str, files: tuple[File, ...]) -> tuple[str, ...]:
        names = tuple(f"{SENT_FILES}/{folder}/{file.name}" for file in files)
        async with self.locator.of(checkout) as storage:
            root = (await storage.working_directory()).folder
            await asyncio.to_thread(write_inside, root, f"{SENT_FILES}/.gitignore", b"*\n")
            for name, file in zip(names, files, strict=True):
                await asyncio.to_thread(write_inside, root, name, await self._blobs.get(file.blob))
        return names

    async def lay_folder(self, checkout: Checkout, folder: str, files: tuple[File, ...]) -> str:
        async with self.locator.of(checkout) as storage:
            root = (await storage.working_directory()).folder
            return str(await lay_read_only(root, folder, files, self._blobs))

    async def remote(self, workspace: str) -> Remote | None:
        source = await self.locator.source(workspace)
        return await pushing.find_remote(source.git, self._workspaces[workspace].base) if source else None

    async def review_push(self, checkout: Checkout, commit: str, secrets: tuple[str, ...]) -> PushReview:
        if not (remote := await self.remote(checkout.workspace)):
            raise _no_remote(checkout.workspace)
        async with self.locator.clone(checkout) as clone:
            return await clone.review_push(remote, commit, secrets, await self._copied_contents(checkout, clone))

    async def squash(self, checkout: Checkout, parents: tuple[str, ...], message: str) -> None:
        async with self.locator.clone(checkout) as clone:
            await clone.squash(parents, message)

    async def push(self, checkout: Checkout, commit: str) -> PushResult:
        if not (remote := await self.remote(checkout.workspace)):
            raise _no_remote(checkout.workspace)
        async with self.locator.clone(checkout) as clone:
            return await clone.push(remote, commit)

    async def remote_branch(self, checkout: Checkout, last_seen: str | None, base: str | None) -> RemoteBranch:
        if not (remote := await self.remote(checkout.workspace)):
            raise _no_remote(checkout.workspace)
        async with self.locator.clone(checkout) as clone:
            return await clone.remote_branch(remote, last_seen, base)

    async def rewrite_commits(self, workspace: str, commits: tuple[CommitMessage, ...], author: str | None) -> str:
        if not (source := await self.locator.source(workspace)):
            raise _no_remote(workspace)
        return await authorship.rewrite_commits(source.git, commits, author)

    async def merge(
        self, checkout: Checkout, commit: str, replaces: str | None = None, name: str | None = None
    ) -> tuple[str, ...]:
        async with self.locator.clone(checkout) as clone:
            return await (clone.replace_history(replaces, commit) if replaces else clone.merge(commit, name))

    async def lend(self, checkout: Checkout, commits: tuple[str, ...]) -> None:
        async with self.locator.clone(checkout) as clone:
            await clone.lend(commits)

    async def fetch_change(self, workspace: str, ref: str, head: str, base: str) -> FetchedPullRequest:
        source = await self.locator.source(workspace)
        remote = await self.remote(workspace) if source else None
        if not (source and remote):
            raise _no_remote(workspace)
        return await pushing.fetch_change(source.git, remote, ref, head, base)

    async def retire(self, checkout: Checkout, keep_ignored: bool = False) -> RetireResult:
        """Removes the checkout unless that would lose work.

        With `keep_ignored`, a folder that has ignored files stays too. It is for when their saved copy would not follow
        the session.
        """
        # A running agent could still write while the folder is checked, and would be left in a deleted folder.
        await self.close_sessions_in(checkout)
        try:
            async with self.locator.of(checkout, may_be_orphan=True) as storage:
                if isinstance(storage, Clone):
                    retirement = await storage.retire(keep_ignored)
                else:
                    retirement = await storage.retire()
        except RunnerError as error:
            retirement = RetireResult(not await self.locator.has_folder(checkout), str(error))
        if retirement.removed:
            with suppress(OSError):
                await asyncio.to_thread(remove_tree, package_caches.cache_of(self._home, checkout.id))
        await asyncio.to_thread(note_reason, self._home, checkout, retirement)
        return retirement

    async def read_file(self, checkout: Checkout, name: str, commit: str | None = None) -> str | None:
        async with self.locator.of(checkout) as storage:
            location = await self.locator.locate_work(checkout, storage)
            if commit is None:
                content = await asyncio.to_thread(read_working_file, location.folder, location.prefix, name)
            else:
                content = await read_committed_file(location.source, name, commit)
            return None if content is None else await self._blobs.put(content)

    async def read_file_to_send(self, checkout: Checkout, name: str) -> str | None:
        async with self.locator.of(checkout) as storage:
            location = await self.locator.locate_work(checkout, storage)
            if (content := await asyncio.to_thread(read_working_file, location.folder, location.prefix, name)) is None:
                return None
            if location.workspace.settings.copied:
                copied = await self._copied_contents(checkout, storage)
                await asyncio.to_thread(copy_guard.refuse_copies, name, content, copied)
            return await self._blobs.put(content)

    async def verify(self, request: VerifyRequest) -> Report:
        async with self.locator.of(request.checkout) as storage:
            if isinstance(storage, Clone) and request.commit is None:
                raise checkout_error("This work has a branch, so it is judged by its commit. Save it first.")
            if isinstance(storage, ScratchFolder):
                await storage.prepare()
            return await self._gate.verify(request, await self.locator.locate_work(request.checkout, storage))

    async def assess_probe(self, probe: Probe) -> Assessment:
        if isinstance(probe, HttpProbe):
            return await self._prober(probe).assess(probe, self._home.checkouts)
        async with self.locator.of(probe.checkout) as storage:
            return await self._prober(probe).assess(probe, (await storage.working_directory()).folder)

    async def run_probe(self, probe: Probe) -> ProbeResult:
        if isinstance(probe, HttpProbe):
            return await self._prober(probe).fetch(probe.url, self.locator.workspace(probe.checkout).settings.env)
        async with self.locator.of(probe.checkout) as storage:
            if isinstance(storage, Clone):
                await storage.working_directory(with_packages=True)
            return await self._prober(probe).run(probe.command, await storage.working_directory())

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        if request.checkout.foreign:
            await self.locator.workspace(request.checkout).context.sandboxed()
            if self._agents[request.agent].sandbox == "off":
                advice = f'{request.agent} has sandbox = "off". Choose another with !agent.'
                raise RunnerError(Failure.NO_SANDBOX, f"{ONLY_SANDBOXED} {advice}")
        async with self.locator.of(request.checkout) as storage:
            workplace = replace(
                await storage.working_directory(), is_shared=not isinstance(storage, Clone | ScratchFolder)
            )
            if self._checkout_of.get(request.session) != request.checkout.id:
                await asyncio.to_thread(workplace.cache.mkdir, parents=True, exist_ok=True)
                await asyncio.to_thread(forget_reason, self._home, request.checkout.id)
        self._checkout_of[request.session] = request.checkout.id
        if request.session not in self._hosts_of:
            self._hosts_of[request.session] = SessionHosts(
                partial(self._pool.ask_about_host, request.session), self._clock
            )
        hosts = self._hosts_of[request.session]
        rules = NetworkRules.of(self.locator.workspace(request.checkout).settings)
        hosts.begin_prompt(request.checkout.hosts, request.host_timeout)
        opened = await self._pool.open_session(request, workplace.in_network(hosts.network(rules)))
        hosts.needs_introduction = opened.sandboxed and not (rules.is_open or opened.remembers)
        return opened

    async def close_session(self, session: str, forget: bool = False) -> None:
        self._checkout_of.pop(session, None)
        self._hosts_of.pop(session, None)
        await self._pool.close_session(session, forget)

    async def close_sessions_in(self, checkout: Checkout) -> None:
        for session in [session for session, used in self._checkout_of.items() if used == checkout.id]:
            await self.close_session(session)

    async def next_notice(self) -> Notice:
        return await self._pool.next_notice()

    async def open_late_turn(self, session: str, checkout: Checkout) -> LateTurn | None:
        return await self._pool.open_late_turn(session)

    async def start_turn(self, request: TurnRequest) -> None:
        hosts = self._hosts_of.get(request.session)
        if hosts and request.prompt is not None and (briefing := hosts.take_briefing()):
            request = replace(request, context=f"{briefing}\n\n{request.context}".strip())
        await self._pool.start_turn(request)

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        return await self._pool.turn_events(turn, after)

    async def answer_permission(self, turn: str, request: str, answer: PermissionAnswer) -> None:
        await self._pool.answer_permission(turn, request, answer)

    async def answer_question(self, turn: str, request: str, answers: tuple[QuestionAnswer, ...]) -> None:
        await self._pool.answer_question(turn, request, answers)

    async def answer_host(self, session: str, checkout: Checkout, host: str, answer: HostAnswer) -> None:
        if hosts := self._hosts_of.get(session):
            hosts.answer(host, answer)

    async def stop_turn(self, turn: str) -> None:
        await self._pool.stop_turn(turn)

    async def _copied_contents(self, checkout: Checkout, storage: CheckoutStorage) -> CopiedContents:
        location = await self.locator.locate_work(checkout, storage)
        names = await storage.copied_files() if isinstance(storage, Clone) else []
        return await asyncio.to_thread(copy_guard.copied_contents, location.workspace.settings, location.folder, names)

    def _note_save(self, checkout: Checkout) -> None:
        for session, used in self._checkout_of.items():
            if used == checkout.id:
                self._pool.note_save(session)

    def _prober(self, probe: Probe) -> ProbeRunner:
        workspace = self.locator.workspace(probe.checkout)
        return ProbeRunner(workspace.context, workspace.network_rules(probe.checkout.hosts))

    async def _sandboxed(self) -> bool:
        """Returns whether git, `setup`, the gate and watches are sandboxed. If they must be and cannot, it raises.

        Any agent may work in any checkout, so one confined agent is enough to confine them all.
        """
        if {agent.sandbox for agent in self._agents.values()} == {"off"}:
            return False
        if problem := await self.launcher.unavailable():
            advice = 'Or, to run it all with your own rights, set `sandbox = "off"` for every agent.'
            raise RunnerError(Failure.NO_SANDBOX, f"Nothing was run, as no sandbox works here. {problem} {advice}")
        return True

    def _remove_unfinished(self) -> None:
        """Removes the folders that a killed hub had half created or half removed, and those that nothing uses."""
        for folder in self._home.checkouts.glob(f"*{UNFINISHED}"):
            with suppress(OSError):
                remove_tree(folder)
        lent_history.remove_unused_stores(self._home)
        package_caches.remove_unused_caches(self._home, self._clock)


def _no_remote(workspace: str) -> RunnerError:
    return checkout_error(
        f"The workspace {workspace} has no git remote, or no checkouts. Add a remote to its repository."
    )
