"""A session's own checkout, and what the hub does with the work in it."""

import asyncio
import os
from dataclasses import replace
from functools import partial

from hub.agents.workplace import Workplace
from hub.runners.checkouts import Checkout, Diff, Prepared, Retirement, Snapshot, SyncOutcome, SyncResult
from hub.runners.errors import RunnerError
from hub.runners.local import copies, history, layout, pushing
from hub.runners.local.bases import Base
from hub.runners.local.checkpoints import Checkpoint
from hub.runners.local.git import Git, checkout_error
from hub.runners.local.leftovers import leftovers
from hub.runners.local.record import Record
from hub.runners.local.site import Site
from hub.runners.local.vault import Vault
from hub.runners.local.workfiles import Survey, survey, working_diff
from hub.runners.local.workspace import Repository, Workspace
from hub.runners.remotes import Pushed, Remote
from hub.sandbox.confinement import Confinement


class Clone:
    def __init__(self, checkout: Checkout, workspace: Workspace, repository: Repository) -> None:
        self._workspace = workspace
        self._source = repository.source
        self._vault = Vault(self._source.git, checkout.id)
        self._site = Site(checkout, workspace, repository, self._vault)
        self._lock = asyncio.Lock()
        self._last_save: tuple[Survey, Snapshot] | None = None

    @property
    def branch(self) -> str:
        return self._vault.branch

    def update(self, checkout: Checkout) -> None:
        self._site.checkout = checkout

    async def prepare(self) -> Prepared:
        async with self._lock:
            record = await self._site.ready()
            current = await asyncio.to_thread(copies.secrets_in, self._source.root, record.copies)
            if notes := tuple(record.notes):
                record.notes = []
                await self._site.keep(record)
            return Prepared(record.base, self._vault.branch, notes, tuple(dict.fromkeys(record.secrets + current)))

    async def workplace(self) -> Workplace:
        async with self._lock:
            read = partial(self._source.read_files, (await self._site.ready()).base)
        return Workplace(self._site.folder, self._workspace.env, self._workspace.cache, self._site.confinement, read)

    async def save(self, commit_message: str | None) -> Snapshot | None:
        async with self._lock:
            if commit_message is None and not await self._site.is_on_disk():
                record, work = await self._site.recall(), await self._vault.work()
                return await self._vault.describe(work, record.base) if record and work else None
            record, git = await self._site.present(), await self._site.git()
            if commit_message is not None:
                await history.commit_pending(git, record, commit_message)
            seen, snapshot = await self._save(git, record)
            if notes := tuple(note for note in snapshot.notes if note not in record.told):
                record.told = list(snapshot.notes)
                await self._site.keep(record)
            # While the branch lags behind, each save tries to move it again.
            self._last_save = None if snapshot.notes else (seen, snapshot)
            return replace(snapshot, notes=notes)

    async def diff(self) -> Diff:
        blobs = self._workspace.machine.blobs
        if not (record := await self._site.recall()):
            return Diff((), None)
        if not await self._site.is_on_disk():
            return await self._vault.diff(await self._vault.work() or record.base, record.base, blobs)
        git = await self._site.git(Confinement(readable=(self._site.root, *self._source.objects)))
        return await working_diff(git, blobs, record.copies, record.base, record.former_base)

    async def sync(self, base: Base | None) -> SyncResult:
        """None stands for `next_base`."""
        async with self._lock:
            record, git = await self._site.present(), await self._site.git()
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
            record = await self._site.recall() or Record(base_name=saved.base_name, base=saved.base)
            if saved.work:
                # Fails unless every object has arrived.
                await self._source.git("rev-list", "--objects", "--quiet", saved.work, f"^{saved.base}", "--")
            if saved.base != self._vault.held_base:
                await self._vault.hold_base(saved.base)
            await self._vault.hold_work(saved.work)
            record.base_name, record.base, record.base_refs = saved.base_name, saved.base, list(saved.base_refs)
            record.former_base, record.notes, self._last_save = saved.former_base or "", list(saved.notes), None
            snapshot = await self._vault.describe(saved.work, saved.base) if saved.work else None
            refusal = await self._vault.move_branch(snapshot, record) if snapshot else None
            await self._site.keep(record)
            return refusal

    async def has_saved(self, commit: str) -> bool:
        return commit == await self._vault.latest_work() or await self._vault.has_held(commit)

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
            await self._site.present()
            await asyncio.to_thread(layout.borrow, self._site.root, self._source)
            return await history.merge(await self._site.git(), commit, f"the remote's {self._vault.branch}")

    async def retire(self) -> Retirement:
        async with self._lock:
            if not await self._site.is_on_disk():
                return Retirement(True)
            self._last_save = None
            try:
                record, git = await self._site.present(), await self._site.git()
                seen, snapshot = await self._save(git, record)
                unsaved = await leftovers(git, self._site.root, record, snapshot.commit)
            except RunnerError as error:
                return Retirement(False, f"Its work could not be saved. {error}")
            if seen.left_out:
                unsaved.append(f"files that git could not take ({seen.left_out})")
            if unsaved:
                return Retirement(False, f"The checkout {self._site.root} holds {', and '.join(unsaved[:5])}.")
            await self._site.remove()
            return Retirement(True)

    async def _save(self, git: Git, record: Record) -> tuple[Survey, Snapshot]:
        seen, notes = await survey(git, record), []
        if self._last_save and self._last_save[0] == seen:
            return self._last_save
        if seen.leaks:
            await history.remove_copies(git, record, seen.base)
            seen = await survey(git, record)
            notes.append("A file named in `copy` had been committed. It was taken out of the checkout's commits.")
        snapshot = await self._vault.describe(await self._vault.store(git, seen), seen.base)
        if seen.left_out:
            notes.append(f"Some files could not be saved, and exist only in the checkout: {seen.left_out}.")
        for nested in await self._vault.nested_repositories(snapshot.commit, seen.base) if snapshot.changed else ():
            notes.append(f"{nested} is a git repository of its own, so its files are not on the branch.")
        if refusal := await self._vault.move_branch(snapshot, record):
            notes.append(refusal)
        record.told = [note for note in record.told if note in notes]
        await self._site.keep(record)
        return seen, replace(snapshot, notes=tuple(notes))

    async def _merge(self, git: Git, record: Record, base: Base) -> tuple[str, ...]:
        await history.commit_pending(git, record, f"Keep the work in progress before merging {base.name}")
        seen, _ = await self._save(git, record)
        former = Base(record.base_name, seen.base)
        # Recorded first, with the former base to fall back on, so that a kill at any point leaves the diff true.
        await self._adopt(git, record, base, seen.base)
        try:
            unmerged = await history.merge(git, base.commit, base.name)
        except RunnerError:
            await self._adopt(git, record, former, "")
            raise
        for file in await self._source.tracked(base.commit, list(record.copies)):
            record.copies.pop(file, None)
        await self._save(git, record)
        return unmerged

    async def _adopt(self, git: Git, record: Record, base: Base, former: str) -> None:
        await self._vault.hold_base(base.commit)
        record.base_name, record.base, record.former_base = base.name, base.commit, former
        await self._site.keep(record)
        # The agent may be at work on its own branch of the base's name.
        remote = replace(base, refs=tuple(ref for ref in base.refs if ref.startswith("refs/remotes/")))
        await git("update-ref", "--stdin", stdin=os.fsencode(layout.ref_updates(remote)))
