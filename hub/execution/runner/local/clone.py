"""A session's own checkout, and what the hub does with the work in it."""

import asyncio
import os
from dataclasses import replace
from functools import partial

from hub.execution.acp.workplace import Workplace
from hub.execution.runner.checkouts import (
    Checkout,
    Comparison,
    Diff,
    Prepared,
    Retirement,
    SavePoint,
    Snapshot,
    SyncOutcome,
    SyncResult,
    Undone,
)
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local import copies, history, layout, pushing
from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.checkout_folder import CheckoutFolder
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.git import Git, checkout_error
from hub.execution.runner.local.leftovers import leftovers
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs
from hub.execution.runner.local.saving import Saver
from hub.execution.runner.local.status import read_status
from hub.execution.runner.local.undoing import Undoer
from hub.execution.runner.local.workfiles import working_diff
from hub.execution.runner.local.workspace import Repository, Workspace
from hub.execution.runner.remotes import Pushed, Remote
from hub.sandbox.confinement import Confinement


class Clone:
    """A checkout of a git repository."""

    def __init__(self, checkout: Checkout, workspace: Workspace, repository: Repository) -> None:
        self._workspace = workspace
        self._source = repository.source
        self._vault = CheckoutRefs(self._source.git, checkout.id)
        self._site = CheckoutFolder(checkout, workspace, repository, self._vault)
        self._saver = Saver(self._site, self._vault, self._source.git)
        self._undoer = Undoer(self._site, self._saver, self._vault, self._source, workspace.machine.saved_files)
        self._lock = asyncio.Lock()

    @property
    def branch(self) -> str:
        return self._vault.branch

    def update(self, checkout: Checkout) -> None:
        self._site.checkout = checkout

    async def prepare(self) -> Prepared:
        async with self._lock:
            record = await self._site.present()
            await self._site.inspect(record)
            if self._workspace.settings.setup and not (record.set_up or record.set_up_began or record.is_unused):
                # `setup` is new to this checkout. Should it fail, the checkout starts over from this save.
                await self._save_quietly(record)
            record = await self._site.ready()
            current = await asyncio.to_thread(copies.secrets_in, self._source.root, record.copies)
            if notes := tuple(record.notes):
                record.notes = []
                await self._site.keep(record)
            return Prepared(record.base, self._vault.branch, notes, tuple(dict.fromkeys(record.secrets + current)))

    async def workplace(self) -> Workplace:
        async with self._lock:
            read = partial(self._source.read_files, (await self._site.ready()).base)
            folder = await self._site.folder()
        return Workplace(folder, self._workspace.env, self._workspace.cache, self._site.confinement, read)

    async def save(self, commit_message: str | None, during_turn: bool) -> Snapshot | None:
        async with self._lock:
            record = await self._site.recall()
            if commit_message is not None or (record and await self._holds_work(record)):
                return await self._saver.save(await self._site.present(), commit_message, during_turn)
            if not record:
                return None
            snapshot = await self._saver.last_save(record)
            if self._site.was_on_disk and not await self._site.is_on_disk():
                self._site.was_on_disk = False
                return replace(snapshot, notes=("The checkout's folder is gone. It is rebuilt from the last save.",))
            return snapshot

    async def compare(self, before: SavePoint, after: SavePoint) -> Comparison:
        if not (before.commit and after.commit and after.base) or before.base != after.base:
            return Comparison(before != after)
        return Comparison(before != after, tuple(await self._vault.dropped(before.commit, after.commit, after.base)))

    async def undo(self, before: SavePoint, after: SavePoint) -> Undone:
        async with self._lock:
            record = await self._site.ready()
            git = await self._site.git()
            base = before.base or record.base
            work = before.commit or base
            former_base = ""
            conflict = await self._vault.conflict_in(before.conflict) if before.conflict else None
            if before.conflict and conflict:
                work = before.conflict
                former_base = base if base != conflict.base else ""
                base = conflict.base
            if base != record.base:
                await self._adopt(git, record, Base(record.base_name, base), former_base)
            undone = await self._undoer.undo(record, work, before, after)
            if conflict:
                await history.reopen_conflict(git, work, conflict.marked)
                # No save moves the branch while the conflict is open.
                await self._place(record, before.commit or former_base or base)
            return undone

    async def diff(self) -> Diff:
        blobs = self._workspace.machine.blobs
        if not (record := await self._site.recall()):
            return Diff((), None)
        if not await self._holds_work(record):
            return await self._vault.diff(await self._vault.work() or record.base, record.base, blobs)
        git = await self._site.git(Confinement(readable=(self._site.root, *self._source.objects)))
        status = await read_status(git, record.base, record.former_base)
        exclusions, _ = await self._saver.exclusions(git, record, status)
        return await working_diff(git, blobs, exclusions, status.base)

    async def sync(self, base: Base | None) -> SyncResult:
        """None stands for `next_base`."""
        async with self._lock:
            record = await self._site.present()
            await self._site.inspect(record)
            git = await self._site.git()
            if unmerged := await history.conflicts(git):
                return SyncResult(SyncOutcome.CONFLICTED, record.base_name, record.base, unmerged)
            base = base or await self.next_base()
            if base.stale:
                raise checkout_error(f"{base.name} could not be fetched ({base.stale}), so nothing was merged.")
            await asyncio.to_thread(layout.borrow, self._site.root, self._source)
            if await git.contains("HEAD", base.commit):
                await self._adopt(git, record, base, "")
                return SyncResult(SyncOutcome.UP_TO_DATE, base.name, base.commit)
            unmerged = await self._merge(git, record, base)
            outcome = SyncOutcome.CONFLICTED if unmerged else SyncOutcome.MERGED
            return SyncResult(outcome, base.name, base.commit, unmerged)

    async def next_base(self) -> Base:
        """The base as it is now, freshly fetched."""
        record = await self._site.recall()
        return await self._site.fresh_base(record.base_name if record else None)

    async def checkpoint(self) -> Checkpoint:
        """Settles the base of a new checkout, and makes no folder."""
        async with self._lock:
            if not (record := await self._site.recall()):
                record = await self._site.begin()
                await self._vault.hold_base(record.base)
                await self._site.keep(record)
            base = (record.base_name, record.base, tuple(record.base_refs), record.former_base or None)
            return Checkpoint(*base, await self._vault.latest_work(), tuple(record.notes))

    async def restore(self, saved: Checkpoint) -> str | None:
        """Takes on what another machine saved, where there is no folder. Returns why the branch stayed, if it did."""
        async with self._lock:
            record = await self._site.recall() or CheckoutRecord(base_name=saved.base_name, base=saved.base)
            if saved.work:
                # Fails unless every object has arrived.
                await self._source.git("rev-list", "--objects", "--quiet", saved.work, f"^{saved.base}", "--")
            if saved.base != self._vault.held_base:
                await self._vault.hold_base(saved.base)
            await self._vault.hold_work(saved.work)
            record.base_name = saved.base_name
            record.base = saved.base
            record.base_refs = list(saved.base_refs)
            record.former_base = saved.former_base or ""
            record.notes = list(saved.notes)
            self._site.was_on_disk = False
            self._saver.forget()
            snapshot = await self._vault.describe(saved.work, saved.base) if saved.work else None
            refusal = await self._vault.move_branch(snapshot, record) if snapshot else None
            await self._site.keep(record)
            return refusal

    async def has_saved(self, commit: str) -> bool:
        return commit == await self._vault.latest_work() or commit in await self._vault.saves()

    async def find_base(self) -> str:
        return (await self._site.fresh_base()).commit

    async def place_branch(self, commit: str) -> Snapshot:
        async with self._lock:
            if not (record := await self._site.recall()) or await self._site.is_on_disk():
                raise checkout_error(f"{self._vault.branch} is being worked on, so it was not moved.")
            if not await self._source.git.contains(commit, await self._vault.work() or record.base):
                raise checkout_error(f"{commit[:12]} does not build on {self._vault.branch}, so that was not moved.")
            await self._vault.hold_base(record.base)
            await self._vault.hold_work(commit)
            snapshot = await self._vault.describe(commit, record.base)
            refusal = await self._vault.move_branch(snapshot, record, even_if_unchanged=True)
            await self._site.keep(record)
            return replace(snapshot, notes=(refusal,) if refusal else ())

    async def push(self, remote: Remote, commit: str) -> Pushed:
        record = await self._site.recall()
        base = self._site.checkout.start or self._workspace.settings.base or (record.base_name if record else "")
        return await pushing.push(self._source.git, remote, self._vault.branch, commit, base)

    async def merge(self, commit: str) -> tuple[str, ...]:
        async with self._lock:
            record = await self._site.present()
            git = await self._site.git()
            await asyncio.to_thread(layout.borrow, self._site.root, self._source)
            name = f"the remote's {self._vault.branch}"
            saves = set(await self._vault.saves())
            if commit not in saves and commit not in record.theirs:
                await self._site.change(record, theirs=[*record.theirs, commit])
            # A save that was pushed and is not in the work has been undone. Its changes must not return with the
            # merge, whereas other people's must, so the two kinds are taken in turn, the oldest first.
            undone = None
            for missing in (await git("rev-list", "--topo-order", "--reverse", commit, "--not", "HEAD", "--")).split():
                if missing in record.theirs:
                    await history.supersede(git, undone)
                    undone = None
                    if unmerged := await history.merge(git, missing, name):
                        return unmerged
                elif missing in saves:
                    undone = missing
            await history.supersede(git, undone)
            return ()

    async def retire(self, keep_ignored: bool) -> Retirement:
        async with self._lock:
            if not await self._site.is_on_disk():
                return Retirement(True)
            record = await self._site.present()
            try:
                unsaved = await self._unsaved(record)
            except RunnerError as error:
                reason = f"Its work could not be saved. {error}"
            else:
                unsaved += ["files that git ignores"] if keep_ignored and record.files else []
                reason = f"The checkout {self._site.root} holds {', and '.join(unsaved[:5])}." if unsaved else ""
            if not reason:
                await self._site.remove()
            return Retirement(not reason, reason)

    async def _place(self, record: CheckoutRecord, commit: str) -> None:
        await self._vault.hold_work(commit)
        self._saver.forget()
        await self._vault.move_branch(await self._vault.describe(commit, record.base), record)
        await self._site.keep(record)

    async def _holds_work(self, record: CheckoutRecord) -> bool:
        """Whether the folder may hold more than the last save, other than half of a `setup`."""
        return await self._site.is_on_disk() and (record.set_up or not record.set_up_began)

    async def _unsaved(self, record: CheckoutRecord) -> list[str]:
        """Saves, and names what the folder alone still holds."""
        if record.is_unused and not await self._holds_work(record):
            return []
        if not await self._holds_work(record):
            return ["what an unfinished `setup` left, beside the work of earlier turns"]
        self._saver.forget()
        snapshot = await self._save_quietly(record)
        unsaved = await leftovers(await self._site.git(), self._site.root, record, snapshot.commit)
        if snapshot.conflict:
            unsaved.append("a conflict")
        return unsaved + record.left_out + [f"{name}, of which no copy could be kept" for name in record.unsaved]

    async def _save_quietly(self, record: CheckoutRecord, commit_message: str | None = None) -> Snapshot:
        """What the save has to say waits for the next one."""
        snapshot = await self._saver.save(record, commit_message)
        await self._site.change(record, notes=list(snapshot.notes))
        return snapshot

    async def _merge(self, git: Git, record: CheckoutRecord, base: Base) -> tuple[str, ...]:
        saved = await self._save_quietly(record, f"Keep the work in progress before merging {base.name}")
        former = Base(record.base_name, saved.base or record.base)
        # Recorded first, with the former base to fall back on, so that a kill at any point leaves the diff true.
        await self._adopt(git, record, base, former.commit)
        try:
            unmerged = await history.merge(git, base.commit, base.name)
        except RunnerError:
            await self._adopt(git, record, former, "")
            raise
        for file in await self._source.tracked(base.commit, list(record.copies)):
            record.copies.pop(file, None)
        await self._site.keep(record)
        if not unmerged:
            await self._save_quietly(record)
        return unmerged

    async def _adopt(self, git: Git, record: CheckoutRecord, base: Base, former: str) -> None:
        await self._vault.hold_base(base.commit)
        record.base_name = base.name
        record.base = base.commit
        record.former_base = former
        await self._site.keep(record)
        # The agent may be at work on its own branch of the base's name.
        remote = replace(base, refs=tuple(ref for ref in base.refs if ref.startswith("refs/remotes/")))
        await git("update-ref", "--stdin", stdin=os.fsencode(layout.ref_updates(remote)))
