"""Serves what a worker needs for a checkout that it hosts, and stores the work that it sends back."""

import asyncio
import itertools
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.local import checkpoints, copies
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.clone import Clone
from hub.execution.runner.local.files import files_under
from hub.execution.runner.local.git import checkout_error
from hub.execution.runner.local.locator import CheckoutLocator
from hub.execution.runner.local.source import SourceRepository
from hub.store.models import CheckoutRow
from hub.workers.hub_side.roster import ConnectedWorker
from hub.workers.peer import File, Peer
from hub.workers.wire import CheckoutSetup, CopiedFile, RepositoryInfo, WorkerRunner

_SETTINGS_FOR_WORKERS = {
    *("copied", "env", "setup", "setup_timeout"),
    *("network", "hosts", "readable", "max_memory", "max_processes", "max_disk"),
}


class Assignment:
    """One accepted attempt to host a checkout. Closing its connection is the fence: the worker has no other way in."""

    def __init__(self, checkout: Checkout, worker: ConnectedWorker, peer: Peer, locator: CheckoutLocator) -> None:
        self.checkout = checkout
        self.worker = worker
        self.peer = peer
        self.runner: WorkerRunner = peer.remote
        self.is_set_up = False
        self.notes: tuple[str, ...] = ()
        self._setup_lock = asyncio.Lock()
        self._locator = locator

    async def set_up(self) -> None:
        """Sets the checkout up on the worker, unless that is done, and records which worker has it."""
        async with self._setup_lock:
            if self.is_set_up:
                return
            name = self.worker.name
            previous = await worker_with_folder(self.checkout)
            workspace = self._locator.workspace(self.checkout).settings
            settings = workspace.model_dump(include=_SETTINGS_FOR_WORKERS, by_alias=True)
            settings["setup_timeout"] = f"{workspace.setup_timeout:f}s"
            repository = await self._describe_repository()
            await self.runner.set_up(CheckoutSetup(self.checkout, previous != name, settings, repository))
            if previous != name:
                await CheckoutRow.filter(id=self.checkout.id).update(worker=name)
            if previous and previous != name:
                starting_point = "from its last saved work" if repository else "in an empty folder"
                self.notes = (f"The worker {previous} could not continue, so {name} took over, {starting_point}.",)
            self.is_set_up = True

    async def pack(self, wanted: list[str], held: list[str]) -> File:
        git = (await self._source()).git
        with tempfile.NamedTemporaryFile() as file:
            await checkpoints.pack(git, wanted, await checkpoints.present(git, held), Path(file.name))
            return await asyncio.to_thread(Path(file.name).open, "rb")

    async def unpack(self, pack: File) -> None:
        with pack:
            await checkpoints.unpack((await self._source()).git, Path(pack.name))

    async def tags(self, commit: str) -> str:
        return await (await self._source()).tags(commit)

    async def store_checkpoint(self, checkpoint: Checkpoint) -> str | None:
        async def store() -> str | None:
            async with self._locator.clone(self.checkout) as clone:
                # Nothing is awaited between this check and taking the clone's lock, so the next worker sees everything
                # that was accepted from this one.
                return None if self.peer.closed.is_set() else await clone.restore(checkpoint)

        # A connection that closes must not cut off git halfway.
        return await asyncio.shield(store())

    async def copies(self) -> list[CopiedFile]:
        return list(await asyncio.to_thread(self._copied_files))

    async def read_copy(self, name: str) -> File:
        for file, path in (await asyncio.to_thread(self._copied_files)).items():
            if file.name == name:
                return await asyncio.to_thread(path.open, "rb")
        raise checkout_error(f"The workspace's `copy` names no file {name[:200]!r}.")

    async def _describe_repository(self) -> RepositoryInfo | None:
        async with self._locator.of(self.checkout) as storage:
            if not isinstance(storage, Clone):
                return None
            source = await self._source()
            shallow = (await asyncio.to_thread(source.shallow) or b"").decode()
            return RepositoryInfo(source.object_format, source.prefix, shallow, await storage.checkpoint())

    async def _source(self) -> SourceRepository:
        if not (source := await self._locator.source(self.checkout.workspace)):
            raise checkout_error(f"The workspace {self.checkout.workspace} has no repository. Check its settings.")
        return source

    def _copied_files(self) -> dict[CopiedFile, Path]:
        """Lists the files that the workspace's `copy` setting names, each with its path on the hub. It blocks."""
        settings = self._locator.workspace(self.checkout).settings
        if not (root := settings.path):
            return {}
        found = {}
        names = (file for entry in settings.copied for file in files_under(root, entry))
        # One more than the limit is listed, so that the worker refuses with the same error as a hub with no workers.
        for name in itertools.islice(names, copies.MOST_FILES + 1):
            with suppress(OSError):
                status = (path := root / name).stat()
                if stat.S_ISREG(status.st_mode) and status.st_size <= copies.LARGEST_FILE:
                    found[CopiedFile(name, status.st_mode & 0o777, f"{status.st_size}.{status.st_ctime_ns}")] = path
        return found


async def worker_with_folder(checkout: Checkout) -> str:
    """Returns the name of the worker that last hosted the checkout. It is empty if none has."""
    row = await CheckoutRow.get_or_none(id=checkout.id).only("id", "worker")
    return (row and row.worker) or ""
