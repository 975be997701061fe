"""A checkout's folder and record: made, repaired, brought back and removed. The caller takes one step at a time."""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from hub.core.markup import code_span
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.local import copies, layout
from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.file_saves import FileSaves, as_text
from hub.execution.runner.local.files import parent_inside, remove_if_empty, remove_tree
from hub.execution.runner.local.git import Git, checkout_error
from hub.execution.runner.local.locks import clear_checkout_locks
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs
from hub.execution.runner.local.status import read_status
from hub.execution.runner.local.workspace import Repository, Workspace
from hub.sandbox.confinement import Confinement

_ABANDONED_LOCK = 60
"""Seconds after which a lock in the checkout is taken for that of a command that was stopped."""
UNFINISHED = ".unfinished"
"""The suffix of a folder that is being made or removed. One without it is always whole."""


class CheckoutFolder:
    """Where one checkout lies on disk."""

    def __init__(self, checkout: Checkout, workspace: Workspace, repository: Repository, vault: CheckoutRefs) -> None:
        self.checkout = checkout
        self._workspace = workspace
        self._source = repository.source
        self._bases = repository.bases
        self._vault = vault
        self.root = workspace.machine.home.checkouts / checkout.id
        self.confinement = Confinement((self.root, workspace.cache), self._source.objects)
        self.ignored = FileSaves(self.root, workspace.machine.saved_files, workspace.machine.home.root)
        self._record: CheckoutRecord | None = None
        self.was_on_disk = False
        """Whether this process has found or made the folder, and not removed it since."""

    async def ready(self) -> CheckoutRecord:
        """Present, with the copies in it, `setup` run, and the ignored files that earlier turns made."""
        record = await self.present()
        if record.set_up_began and not record.set_up:
            record = await self._start_over(record)
        settings = self._workspace.settings
        if entries := [entry for entry in settings.copied if entry not in record.considered]:
            await copies.copy_in(self._source, entries, self.root, record)
            await self.keep(record)
        if settings.setup and not record.set_up:
            await self._set_up(record, settings.setup)
        if record.is_unused:
            with suppress(FileNotFoundError):
                listing = await asyncio.to_thread(self._workspace.machine.saved_files.listing, record.files)
                await asyncio.to_thread(self.ignored.write_all, listing)
            await self.change(record, is_unused=False)
        return record

    async def present(self) -> CheckoutRecord:
        record = await self.recall()
        if not (record and await self.is_on_disk()):
            record = await self._make(record)
        elif not self.was_on_disk:
            await self._repair(record)
        self.was_on_disk = True
        return record

    async def folder(self) -> Path:
        """The workspace's folder in the checkout. An agent may have removed it, or put a link in its place."""
        return await asyncio.to_thread(self._make_folder)

    async def inspect(self, record: CheckoutRecord) -> None:
        """Fixes, before a turn, what would keep the agent from using git."""
        await asyncio.to_thread(clear_checkout_locks, self.root, _ABANDONED_LOCK)
        if not await asyncio.to_thread(os.path.isfile, self.root / ".git/HEAD"):
            await self.rebuild_git(record)

    async def rebuild_git(self, record: CheckoutRecord) -> None:
        """Replaces a `.git` that is gone or broken with one at the last save. The working files stay."""
        await self._require_base(record)
        draft = await self._lay_out(record, self.root)
        await asyncio.to_thread(copies.hide_from_git, draft, record.copies)
        note = "The checkout's `.git` was gone or broken, so it was rebuilt from the last save. Its files were kept."
        if await asyncio.to_thread(os.path.lexists, self.root / ".git"):
            note += f" The old one is in {code_span(str(await self.set_aside('.git')))}."
        await self.change(record, notes=[*record.notes, note], objects=str(self._source.objects[0]))
        await asyncio.to_thread((draft / ".git").rename, self.root / ".git")
        await asyncio.to_thread(remove_tree, draft)

    async def save_ignored(self, record: CheckoutRecord, names: list[str]) -> None:
        """Keeps a copy of the files that turns made and git does not take. `setup` and `copy` make theirs again."""

        def is_work(name: str, status: os.stat_result) -> bool:
            return name not in record.copies and not record.set_up_began <= status.st_ctime_ns < record.set_up_ended

        if record.is_unused or not (names or record.files):
            return
        saved = await asyncio.to_thread(self.ignored.save, names, is_work)
        unsaved = [as_text(name) for name in saved.left_out]
        await self.change(record, files=saved.listing if saved.has_files else None, unsaved=unsaved)

    async def set_aside(self, name: str) -> Path:
        """Moves a file or folder out of the checkout, and returns its new place. An empty name is the whole."""
        return await asyncio.to_thread(self._set_aside, name)

    async def change(self, record: CheckoutRecord, **values: object) -> None:
        """Writes the record, if any of the values is new."""
        if any(getattr(record, name) != value for name, value in values.items()):
            for name, value in values.items():
                setattr(record, name, value)
            await self.keep(record)

    async def recall(self) -> CheckoutRecord | None:
        """From memory, from disk, or else from what the hub and the repository know. None for a new checkout."""
        if not self._record:
            stored = await asyncio.to_thread(CheckoutRecord.read, self.root.with_suffix(".json"))
            if not stored and (await self.is_on_disk() or await self._vault.work() or self.checkout.base_commit):
                base = self.checkout.base_commit or await self._vault.base()
                stored = CheckoutRecord(base_name=self.checkout.start or "", base=base) if base else None
            self._record = self._record or stored
        return self._record

    async def begin(self) -> CheckoutRecord:
        """The record of a new checkout."""
        base = await self.fresh_base()
        record = CheckoutRecord(base_name=base.name, base=base.commit, base_refs=list(base.refs))
        if base.stale:
            record.notes.append(
                f"{base.name} could not be fetched ({base.stale}), so this starts from its last known commit, "
                f"{base.commit[:10]}. Use !sync to catch up later."
            )
        return record

    async def keep(self, record: CheckoutRecord) -> None:
        self._record = record
        await asyncio.to_thread(record.write, self.root.with_suffix(".json"))

    async def is_on_disk(self) -> bool:
        return await asyncio.to_thread(self.root.is_dir)

    async def git(self, confinement: Confinement | None = None) -> Git:
        confinement = confinement or Confinement((self.root,), self._source.objects)
        return await self._workspace.git(self.root, self.root, self.root / ".git", confinement)

    async def fresh_base(self, default: str | None = None) -> Base:
        base = await self._bases.find(self.checkout.start or self._workspace.settings.base or default)
        await self._source.complete(base.commit)
        return base

    async def remove(self) -> None:
        self.was_on_disk = False
        doomed = self.root.with_suffix(UNFINISHED)
        await asyncio.to_thread(remove_tree, doomed)
        await asyncio.to_thread(self.root.rename, doomed)
        await asyncio.to_thread(remove_tree, doomed)

    async def _set_up(self, record: CheckoutRecord, command: str) -> None:
        await self.change(record, set_up_began=await asyncio.to_thread(self._file_time))
        await self._workspace.set_up(command, await self.folder(), self.confinement, record.secrets)
        record.copies = await asyncio.to_thread(copies.digests, self.root, record.copies)
        ignored = (await read_status(await self.git())).ignored
        record.set_up_made = [name for name in ignored if name not in record.copies and name == as_text(name)]
        await self.change(record, set_up=True, set_up_ended=await asyncio.to_thread(self._file_time))

    async def _start_over(self, record: CheckoutRecord) -> CheckoutRecord:
        """A `setup` failed or was cut off. Few can run again on what they left, so the folder is made anew."""
        if record.is_unused:
            await self.remove()
        else:
            place = code_span(str(await self.set_aside("")))
            note = f"`setup` did not finish, so the checkout was rebuilt from the last save. The old one is in {place}."
            await self.change(record, notes=[*record.notes, note])
        return await self._make(record)

    async def _make(self, earlier: CheckoutRecord | None) -> CheckoutRecord:
        if not await asyncio.to_thread(remove_if_empty, self.root):
            raise checkout_error(
                f"{self.root} holds files but is no checkout of this repository. Start afresh with !new."
            )
        if earlier:
            await self._require_base(earlier)
        else:
            earlier = await self.begin()
        kept = {"base_name", "base", "base_refs", "former_base", "branch_at", "theirs", "files", "notes"}
        record = CheckoutRecord(
            **earlier.model_dump(include=kept), objects=str(self._source.objects[0]), is_unused=True
        )
        await self._vault.hold_base(record.base)
        draft = await self._lay_out(record, None)
        await self.keep(record)
        await asyncio.to_thread(draft.rename, self.root)
        return record

    async def _lay_out(self, record: CheckoutRecord, files: Path | None) -> Path:
        """Makes a `.git` at the last save in a draft folder. The files go there too, unless `files` has them."""
        draft = self.root.with_suffix(UNFINISHED)
        await asyncio.to_thread(remove_tree, draft)
        await asyncio.to_thread(draft.mkdir, parents=True)
        files = files or draft
        git = await self._workspace.git(files, files, draft / ".git", Confinement((draft, files), self._source.objects))
        base = Base(record.base_name, record.base, tuple(record.base_refs))
        work = await self._vault.work() or record.base
        await layout.lay_out(git, draft, self._source, base, self._vault.branch, work, await self._vault.head_of(work))
        return draft

    async def _repair(self, record: CheckoutRecord) -> None:
        """Once in a hub's life, when no agent can be at work here yet."""
        await asyncio.to_thread(clear_checkout_locks, self.root)
        if record.objects != str(self._source.objects[0]):
            await self._require_base(record)
            await asyncio.to_thread(layout.borrow, self.root, self._source)
            await self.change(record, objects=str(self._source.objects[0]))

    def _make_folder(self) -> Path:
        folder = self.root / self._source.prefix
        if not folder.resolve().is_relative_to(self.root.resolve()):
            raise checkout_error(
                f"On this branch {self._source.prefix} leads out of the repository. "
                "Take that back with !undo, or start from another branch."
            )
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _set_aside(self, name: str) -> Path:
        home = self._workspace.machine.home
        home.set_aside.mkdir(exist_ok=True)
        place = Path(tempfile.mkdtemp(prefix=f"{self.checkout.id}-", dir=home.set_aside))
        with parent_inside(self.root.parent, f"{self.root.name}/{name}", create=False) as (folder, leaf):
            os.rename(leaf, place / leaf, src_dir_fd=folder)
        return place / leaf

    def _file_time(self) -> int:
        """The time that the file system would give a file now. It lags behind the system's clock."""
        with tempfile.TemporaryFile(dir=self.root.parent) as file:
            return os.fstat(file.fileno()).st_ctime_ns

    async def _require_base(self, record: CheckoutRecord) -> None:
        if not await self._source.git.commit_of(record.base):
            raise checkout_error(
                f"This work began at {record.base[:10]}, which the repository at {self._source.root} does not have. "
                "Set the workspace's `path` back, or start afresh with !new."
            )
