"""A checkout's folder and record: made, repaired, brought back and removed. The caller takes one step at a time."""

import asyncio

from hub.runners.checkouts import Checkout
from hub.runners.local import copies, layout
from hub.runners.local.bases import Base
from hub.runners.local.files import remove_if_empty, remove_inside, remove_tree
from hub.runners.local.git import Git, checkout_error
from hub.runners.local.record import Record
from hub.runners.local.vault import Vault
from hub.runners.local.workspace import Repository, Workspace
from hub.sandbox.confinement import Confinement

UNFINISHED = ".unfinished"
"""The suffix of a folder that is being made or removed. One without it is always whole."""


class Site:
    def __init__(self, checkout: Checkout, workspace: Workspace, repository: Repository, vault: Vault) -> None:
        self.checkout = checkout
        self._workspace = workspace
        self._source = repository.source
        self._bases = repository.bases
        self._vault = vault
        self.root = workspace.machine.home.checkouts / checkout.id
        self.folder = self.root / self._source.prefix
        self.confinement = Confinement((self.root, workspace.cache), self._source.objects)
        self._record: Record | None = None
        self._inspected = False

    async def ready(self) -> Record:
        """Present, with the copies in it and `setup` run."""
        record, settings = await self.present(), self._workspace.settings
        if entries := [entry for entry in settings.copied if entry not in record.considered]:
            await copies.copy_in(self._source, entries, self.root, record)
            await self.keep(record)
        if settings.setup and not record.set_up:
            await self._workspace.set_up(settings.setup, self.folder, self.confinement, record.secrets)
            record.copies = await asyncio.to_thread(copies.digests, self.root, record.copies)
            record.set_up = True
            await self.keep(record)
        return record

    async def present(self) -> Record:
        record = await self.recall()
        if not (record and await self.is_on_disk()):
            record = await self._make(record)
        elif not self._inspected:
            await self._repair(record)
        self._inspected = True
        return record

    async def recall(self) -> Record | None:
        """From memory, from disk, or else from what the hub and the repository know. None for a new checkout."""
        if not self._record:
            stored = await asyncio.to_thread(Record.read, self.root.with_suffix(".json"))
            if not stored and (await self.is_on_disk() or await self._vault.work() or self.checkout.base_commit):
                base = self.checkout.base_commit or await self._vault.base()
                stored = Record(base_name=self.checkout.start or "", base=base) if base else None
            self._record = self._record or stored
        return self._record

    async def begin(self) -> Record:
        """The record of a new checkout."""
        base = await self.fresh_base()
        record = Record(base_name=base.name, base=base.commit, base_refs=list(base.refs))
        if base.stale:
            record.notes.append(
                f"{base.name} could not be fetched ({base.stale}), so this starts from its last known commit, "
                f"{base.commit[:10]}. Use !sync to catch up later."
            )
        return record

    async def keep(self, record: Record) -> None:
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
        doomed = self.root.with_suffix(UNFINISHED)
        await asyncio.to_thread(remove_tree, doomed)
        await asyncio.to_thread(self.root.rename, doomed)
        await asyncio.to_thread(remove_tree, doomed)

    async def _make(self, earlier: Record | None) -> Record:
        if not await asyncio.to_thread(remove_if_empty, self.root):
            raise checkout_error(
                f"{self.root} holds files but is no checkout of this repository. Start afresh with !new."
            )
        if earlier:
            await self._require_base(earlier)
        else:
            earlier = await self.begin()
        base = Base(earlier.base_name, earlier.base, tuple(earlier.base_refs))
        record = Record(base_name=base.name, base=base.commit, base_refs=list(base.refs))
        record.objects = str(self._source.objects[0])
        record.branch_at, record.former_base, record.notes = earlier.branch_at, earlier.former_base, earlier.notes
        await self._vault.hold_base(base.commit)
        work = await self._vault.work() or base.commit
        draft = self.root.with_suffix(UNFINISHED)
        await asyncio.to_thread(remove_tree, draft)
        await asyncio.to_thread(draft.mkdir, parents=True)
        git = await self._workspace.git(draft, draft, draft / ".git", Confinement((draft,), self._source.objects))
        await layout.lay_out(git, self._source, base, self._vault.branch, work, await self._vault.head_of(work))
        await self.keep(record)
        await asyncio.to_thread(draft.rename, self.root)
        return record

    async def _repair(self, record: Record) -> None:
        """Once in a hub's life, when no agent can be at work here yet."""
        await asyncio.to_thread(remove_inside, self.root, ".git/index.lock")
        if record.objects != str(self._source.objects[0]):
            await self._require_base(record)
            await asyncio.to_thread(layout.borrow, self.root, self._source)
            record.objects = str(self._source.objects[0])
            await self.keep(record)

    async def _require_base(self, record: Record) -> None:
        if not await self._source.git.commit_of(record.base):
            raise checkout_error(
                f"This work began at {record.base[:10]}, which the repository at {self._source.root} does not have. "
                "Set the workspace's `path` back, or start afresh with !new."
            )
