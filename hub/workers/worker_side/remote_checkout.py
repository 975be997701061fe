"""Handles the calls of one assignment on a worker."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hub.core.errors import NightdeskError
from hub.execution.runner.checkouts import Checkout, PrepareResult, RetireResult, Snapshot, SyncResult
from hub.execution.runner.local.bases import BaseCommit
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.files import remove_tree
from hub.execution.runner.local.layout import write_alternates
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.turns import OpenedSession, SessionRequest, TurnEnded, TurnEvent, TurnRequest
from hub.settings.home import Home
from hub.settings.work import WorkspaceSettings
from hub.workers.peer import Peer
from hub.workers.wire import CheckoutSetup, HubForCheckout, RepositoryInfo
from hub.workers.worker_side.mirror import Mirror
from hub.workers.worker_side.slots import Slots

log = logging.getLogger(__name__)

_COMMITS_NEEDED: dict[str, Callable[..., Iterable[str | None]]] = {
    "undo": lambda checkout, before, after: (before.commit, before.base),
    "merge": lambda checkout, commit, replaces, name: (commit,),
    "lend": lambda checkout, commits: commits,
    "start_preview": lambda request: (request.commit, request.checkout.base_commit),
    "verify": lambda it: (it.commit, it.checkout.base_commit, it.before and it.before.commit, it.tests_from),
}
"""The commits that a call must find on the worker, given its arguments."""


@dataclass(frozen=True)
class SharedWorkerState:
    """All the assignments on one worker share this state."""

    home: Home
    runner: LocalRunner
    slots: Slots
    tools_url: str
    """This is the origin at which agents on this machine reach the hub's tools."""
    secrets: tuple[str, ...]
    """These are the worker's own secrets, which the hub must mask."""
    mirrors: dict[Path, Mirror] = field(default_factory=dict)
    remote_checkouts: dict[str, "RemoteCheckout"] = field(default_factory=dict)
    """The keys are checkout ids."""


class RemoteCheckout:
    """This serves the hub's calls for one checkout with the worker's local runner.

    It fetches code from the hub before a call, and sends new work to the hub afterwards. A call that needs neither goes
    straight to the runner.
    """

    def __init__(self, shared: SharedWorkerState, hosting: str, peer: Peer) -> None:
        self._shared = shared
        self._runner = shared.runner
        self._hosting = hosting
        self.peer = peer
        self._hub: HubForCheckout = peer.remote
        self._checkout: Checkout | None = None
        self._mirror: Mirror | None = None
        self._hub_checkpoint: Checkpoint | None = None
        self._refusal: str | None = None
        self._has_copies = False
        self._running: dict[str, str] = {}
        """This maps each turn that has not ended to its session."""
        self.closed = asyncio.Event()

    def __getattr__(self, method: str) -> Any:
        async def pass_on(*arguments: Any) -> Any:
            if method in _COMMITS_NEEDED:
                await self._fetch(*_COMMITS_NEEDED[method](*arguments))
                await self._refresh_copies()
            return await getattr(self._runner, method)(*arguments)

        return pass_on

    async def ping(self) -> None:
        """Answers at once."""

    async def wait_for_slot(self) -> bool:
        return await self._shared.slots.wait_for(self._hosting)

    async def hold_slot(self, is_held: bool) -> None:
        change = self._shared.slots.take_at_once if is_held else self._shared.slots.free
        change(self._hosting)

    async def set_up(self, setup: CheckoutSetup) -> None:
        """Sets the checkout up, after ending any earlier assignment of the same checkout on this worker."""
        checkout = setup.checkout
        remote_checkouts = self._shared.remote_checkouts
        earlier = remote_checkouts.get(checkout.id)
        remote_checkouts[checkout.id] = self
        self._checkout = checkout
        if earlier and earlier is not self:
            earlier.peer.close()
            await earlier.closed.wait()
        if setup.repository:
            await self._set_up_clone(setup, setup.repository)
            return
        if not checkout.scratch:
            self._runner.locator.configure_for(checkout, WorkspaceSettings.model_validate(setup.settings))
        if setup.moved:
            await self._set_aside(checkout)

    async def save_unfinished(self) -> None:
        """Saves the edits of a turn that is about to be cut off, so that it can continue on another worker."""
        if not (self._checkout and self._running):
            return
        with suppress(NightdeskError):
            await self.save(self._checkout, None, during_turn=True)
            return
        # Only the save that ends a turn gets past an open rebase or a broken `.git`. The edits count for more than
        # the agent's last moments.
        try:
            await self.save(self._checkout, None)
        except NightdeskError as error:
            log.warning("The edits of an unfinished turn stay on this worker: %s", error)

    async def serve(self) -> None:
        """Answers the hub's calls. Then it stops the turns and the preview, which the hub no longer follows."""
        try:
            await self.peer.serve(self)
        finally:
            try:
                for turn, session in self._running.items():
                    await self._runner.stop_turn(turn)
                    await self._runner.close_session(session)
                if self._checkout:
                    await self._runner.stop_preview(self._checkout)
            finally:
                if self._checkout and self._shared.remote_checkouts.get(self._checkout.id) is self:
                    del self._shared.remote_checkouts[self._checkout.id]
                self.closed.set()

    async def prepare(self, checkout: Checkout, wait: bool = True) -> PrepareResult:
        await self._refresh_copies()
        prepared = await self._runner.prepare(checkout, wait)
        return replace(prepared, secrets=prepared.secrets + self._shared.secrets)

    async def save(self, checkout: Checkout, commit_message: str | None, during_turn: bool = False) -> Snapshot | None:
        earlier_refusal = self._refusal
        uploads: dict[str, asyncio.Task[None]] = {}

        def upload(commit: str, held: list[str], pack: Path) -> None:
            """Has the hub import the objects while this machine does. Only the checkpoint moves a ref there."""
            if self._hub_checkpoint and commit not in uploads and set(held) <= set(self._hub_checkpoint.commits):
                file = pack.open("rb")
                uploads[commit] = asyncio.create_task(self._hub.unpack(file))
                # A task that is cancelled before it starts would leave the file open.
                uploads[commit].add_done_callback(lambda _: file.close())

        try:
            snapshot = await self._runner.save(checkout, commit_message, during_turn, upload)
            for task in uploads.values():
                await self._wait_while_connected(task)
        finally:
            for task in uploads.values():
                task.cancel()
            errors = await asyncio.gather(*uploads.values(), return_exceptions=True)
        uploaded = [commit for commit, error in zip(uploads, errors, strict=True) if error is None]
        await self._send_work_to_hub(checkout, uploaded)
        if snapshot and self._refusal and self._refusal != earlier_refusal:
            return replace(snapshot, notes=(*snapshot.notes, self._refusal))
        return snapshot

    async def sync_with(self, checkout: Checkout, base: BaseCommit) -> SyncResult:
        await self._fetch(base.commit)
        async with self._runner.locator.clone(checkout) as clone:
            result = await clone.sync(base)
        await self._send_work_to_hub(checkout)
        return result

    async def retire(self, checkout: Checkout) -> RetireResult:
        # The folder is removed only after the hub has its work.
        await self._runner.close_sessions_in(checkout)
        await self.save(checkout, None)
        retirement = await self._runner.retire(checkout, keep_ignored=True)
        if self._mirror and not checkout.foreign:
            await self._runner.trim_disk(checkout.workspace, ())
        return retirement

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        tools = request.tools and replace(request.tools, url=self._shared.tools_url + urlsplit(request.tools.url).path)
        return await self._runner.open_session(replace(request, tools=tools))

    async def start_turn(self, request: TurnRequest) -> None:
        self._running[request.turn] = request.session
        await self._runner.start_turn(request)

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        events = await self._runner.turn_events(turn, after)
        if events and isinstance(events[-1], TurnEnded):
            self._running.pop(turn, None)
        return events

    async def _set_up_clone(self, setup: CheckoutSetup, repository: RepositoryInfo) -> None:
        """Updates the mirror, and restores the checkout from the hub's checkpoint unless its folder is current."""
        checkout = setup.checkout
        locator = self._runner.locator
        saved = repository.checkpoint
        root = self._shared.home.mirrors / f"{checkout.workspace}.{repository.object_format}"
        unopened = Mirror(root, repository, self._runner.launcher)
        mirror = self._shared.mirrors.setdefault(unopened.workspace, unopened)
        await mirror.open(self._hub, repository)
        location = {"path": mirror.workspace, "isolation": "checkout"}
        settings = WorkspaceSettings.model_validate(setup.settings | location)
        locator.configure_for(checkout, settings)
        self._mirror = mirror
        self._hub_checkpoint = saved
        self._has_copies = bool(settings.copied and not checkout.foreign)
        await self._refresh_copies()
        async with locator.clone(checkout) as clone:
            if setup.moved or (saved.work and not await clone.has_saved(saved.work)):
                await self._set_aside(checkout)
            if not await locator.has_folder(checkout):
                await mirror.fetch_with_tags(self._hub, saved)
                await clone.restore(saved)

    async def _set_aside(self, checkout: Checkout) -> None:
        """Moves an outdated folder away. It is kept because it may hold work that was never saved."""
        home = self._shared.home
        await self._runner.close_sessions_in(checkout)
        if await self._runner.locator.has_folder(checkout):
            await asyncio.to_thread(remove_tree, home.set_aside / checkout.id)
            await asyncio.to_thread(os.renames, home.checkouts / checkout.id, home.set_aside / checkout.id)
            if self._mirror:
                # A person may look at it after the checkout's own object store is gone.
                with suppress(OSError):
                    await asyncio.to_thread(write_alternates, home.set_aside / checkout.id, self._mirror.objects)

    async def _wait_while_connected(self, task: asyncio.Task[None]) -> None:
        """Waits until the task ends or the connection to the hub closes."""
        closed = asyncio.create_task(self.peer.closed.wait())
        try:
            await asyncio.wait((task, closed), return_when=asyncio.FIRST_COMPLETED)
        finally:
            closed.cancel()

    async def _fetch(self, *commits: str | None) -> None:
        if self._mirror:
            await self._mirror.fetch(self._hub, *commits)

    async def _refresh_copies(self) -> None:
        if self._mirror and self._has_copies:
            await self._mirror.refresh_copies(self._hub)

    async def _send_work_to_hub(self, checkout: Checkout, uploaded: Iterable[str] = ()) -> None:
        """Sends the checkout's new commits and its checkpoint to the hub."""
        if not (self._mirror and self._hub_checkpoint):
            return
        async with self._runner.locator.clone(checkout) as clone:
            checkpoint = await clone.checkpoint()
        held = [commit for commit in (checkpoint.base, self._hub_checkpoint.work) if commit]
        if checkpoint.work and checkpoint.work not in (*held, *uploaded):
            await self._mirror.send(self._hub, checkpoint.work, held)
        # While the hub's branch lags behind, each save tries to move it again.
        if checkpoint != self._hub_checkpoint or self._refusal:
            self._refusal = await self._hub.store_checkpoint(checkpoint)
            self._hub_checkpoint = checkpoint
