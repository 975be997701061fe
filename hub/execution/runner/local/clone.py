"""The operations on a session's own git checkout: prepare, save, undo, sync, push and remove."""

import asyncio
import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from hub.core.secret_scan import CopiedContents
from hub.execution.acp.working_directory import WorkingDirectory
from hub.execution.runner.checkouts import (
    Checkout,
    Diff,
    PrepareResult,
    RetireResult,
    SaveComparison,
    SavePoint,
    Snapshot,
    SyncOutcome,
    SyncResult,
    UndoResult,
)
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local import copies, history, layout, origins, pushing
from hub.execution.runner.local.bases import BaseCommit
from hub.execution.runner.local.checkout_folder import CheckoutFolder
from hub.execution.runner.local.checkpoints import Checkpoint, PackListener
from hub.execution.runner.local.environments.provisioning import Environments
from hub.execution.runner.local.git import Git, checkout_error
from hub.execution.runner.local.push_review import review_push
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs
from hub.execution.runner.local.saving import CheckoutSaver
from hub.execution.runner.local.status import read_status
from hub.execution.runner.local.undoing import CheckoutUndoer
from hub.execution.runner.local.unsaved_work import find_unsaved_work
from hub.execution.runner.local.workfiles import working_diff
from hub.execution.runner.local.workspace import Repository, Workspace
from hub.execution.runner.remotes import PushResult, PushReview, Remote, RemoteBranch
from hub.sandbox.confinement import Confinement


class Clone:
    """A session's own checkout of a git repository. It runs one changing operation at a time."""

    def __init__(
        self, checkout: Checkout, workspace: Workspace, repository: Repository, environments: Environments
    ) -> None:
        self._workspace = workspace
        self._repository = repository
        self._source = repository.source
        self._refs = CheckoutRefs(self._source.git, checkout.id)
        self._folder = CheckoutFolder(checkout, workspace, repository, self._refs, environments)
        self._saver = CheckoutSaver(self._folder, self._refs, self._source.git)
        self._undoer = CheckoutUndoer(
            self._folder, self._saver, self._refs, self._source, workspace.context.saved_files
        )
        self._lock = asyncio.Lock()

    @property
    def branch(self) -> str:
        return self._refs.branch

    def update(self, checkout: Checkout) -> None:
        self._folder.checkout = checkout

    async def prepare(self, hosts: tuple[str, ...] = (), wait: bool = True) -> PrepareResult:
        """Makes the checkout ready. `hosts` are those that `setup` may reach beside the workspace's own."""
        async with self._lock:
            record = await self._folder.ensure_exists()
            await self._folder.repair_git(record)
            if self._workspace.settings.setup and not (record.set_up or record.set_up_began or record.is_unused):
                # `setup` is new to this checkout. Should it fail, the checkout starts over from this save.
                await self._save_quietly(record)
            if not wait:
                await self._folder.defer_install(record)
            record = await self._folder.ensure_ready(hosts, wait)
            current = await asyncio.to_thread(copies.secrets_in, self._source.root, record.copies)
            if notes := tuple(record.notes):
                record.notes = []
                await self._folder.write_record(record)
            secrets = tuple(dict.fromkeys(record.secrets + current))
            return PrepareResult(record.base, self._refs.branch, notes, secrets, record.is_deferred)

    async def must_start_over(self) -> bool:
        """Returns whether `setup` has failed or was cut off, so that `prepare` makes a new folder."""
        async with self._lock:
            record = await self._folder.load_record()
            return bool(record and record.set_up_began and not record.set_up)

    async def working_directory(self, with_packages: bool = False) -> WorkingDirectory:
        async with self._lock:
            record = await self._folder.ensure_ready(wait=with_packages)
            folder = await self._folder.workspace_folder()
        read = partial(self._source.read_files, record.base)
        confinement = self._workspace.with_settings(self._folder.confinement(record))
        return WorkingDirectory(folder, self._workspace.env, self._folder.cache, confinement, read)

    async def save(
        self, commit_message: str | None, during_turn: bool, on_pack: PackListener | None = None
    ) -> Snapshot | None:
        async with self._lock:
            record = await self._folder.load_record()
            if commit_message is not None or (record and await self._may_hold_unsaved_work(record)):
                return await self._saver.save(await self._folder.ensure_exists(), commit_message, during_turn, on_pack)
            if not record:
                return None
            snapshot = await self._saver.last_save(record)
            if self._folder.was_on_disk and not await self._folder.is_on_disk():
                self._folder.was_on_disk = False
                return replace(snapshot, notes=("The checkout's folder is gone. It is rebuilt from the last save.",))
            return snapshot

    async def compare(self, before: SavePoint, after: SavePoint) -> SaveComparison:
        if not (before.commit and after.commit and after.base) or before.base != after.base:
            return SaveComparison(before != after)
        return SaveComparison(
            before != after, tuple(await self._refs.lost_changes(before.commit, after.commit, after.base))
        )

    async def undo(self, before: SavePoint, after: SavePoint) -> UndoResult:
        """Restores the work to `before`, together with its base and any conflict that was open then."""
        async with self._lock:
            record = await self._folder.ensure_ready()
            git = await self._folder.git()
            base = before.base or record.base
            work = before.commit or base
            former_base = ""
            conflict = await self._refs.conflict_in(before.conflict) if before.conflict else None
            if before.conflict and conflict:
                work = before.conflict
                former_base = base if base != conflict.base else ""
                base = conflict.base
            if base != record.base:
                await self._folder.lend(record, base, former_base)
                await self._set_base(git, record, BaseCommit(record.base_name, base), former_base)
            undone = await self._undoer.undo(record, work, before, after)
            if conflict:
                await history.reopen_conflict(git, work, conflict.marked)
                # No save moves the branch while the conflict is open.
                await self._move_work_to(record, before.commit or former_base or base)
            return undone

    async def diff(self) -> Diff:
        blobs = self._workspace.context.blobs
        if not (record := await self._folder.load_record()):
            return Diff((), None)
        if not await self._may_hold_unsaved_work(record):
            return await self._refs.diff(await self._refs.read_work() or record.base, record.base, blobs)
        if not self._folder.was_on_disk:
            async with self._lock:
                await self._folder.ensure_exists()
        git = await self._folder.git(Confinement(readable=(self._folder.root, self._folder.history.folder)))
        status = await read_status(git, record.base, record.former_base)
        exclusions, _ = await self._saver.exclusions(git, record, status)
        return await working_diff(git, blobs, exclusions, status.base)

    async def sync(self, base: BaseCommit | None) -> SyncResult:
        """Merges the base into the work. With None, it fetches the base first."""
        async with self._lock:
            record = await self._folder.ensure_exists()
            await self._folder.repair_git(record)
            git = await self._folder.git()
            if unmerged := await history.conflicts(git):
                return SyncResult(SyncOutcome.CONFLICTED, record.base_name, record.base, unmerged)
            base = base or await self.next_base()
            if base.fetch_problem:
                raise checkout_error(f"{base.name} could not be fetched ({base.fetch_problem}), so nothing was merged.")
            await self._folder.lend(record, base.commit)
            if await git.contains("HEAD", base.commit):
                await self._set_base(git, record, base, "")
                return SyncResult(SyncOutcome.UP_TO_DATE, base.name, base.commit)
            unmerged = await self._merge(git, record, base)
            outcome = SyncOutcome.CONFLICTED if unmerged else SyncOutcome.MERGED
            return SyncResult(outcome, base.name, base.commit, unmerged)

    async def next_base(self) -> BaseCommit:
        """Fetches the base and returns its latest commit."""
        record = await self._folder.load_record()
        return await self._folder.fresh_base(record.base_name if record else None)

    async def checkpoint(self) -> Checkpoint:
        """Returns the saved state. For a new checkout it chooses the base, but creates no folder."""
        async with self._lock:
            if not (record := await self._folder.load_record()):
                record = await self._folder.new_record()
                await self._refs.set_base(record.base)
                await self._folder.write_record(record)
            return Checkpoint(
                base_name=record.base_name,
                base=record.base,
                base_refs=tuple(record.base_refs),
                former_base=record.former_base or None,
                work=await self._refs.latest_work(),
                notes=tuple(record.notes),
            )

    async def restore(self, saved: Checkpoint) -> str | None:
        """Adopts what another machine saved, for a checkout that has no folder here.

        Returns the reason why the branch could not be moved, or None.
        """
        async with self._lock, self._source.git.one_shell():
            record = await self._folder.load_record() or CheckoutRecord(base_name=saved.base_name, base=saved.base)
            if saved.work:
                # Fails unless every object has arrived.
                await self._source.git("rev-list", "--objects", "--quiet", saved.work, f"^{saved.base}", "--")
                # The turn's end asks for these, and would have to start git again.
                await self._refs.changed_files(saved.base, saved.work)
            if saved.base != self._refs.last_set_base:
                await self._refs.set_base(saved.base)
            await self._refs.set_work(saved.work)
            record.base_name = saved.base_name
            record.base = saved.base
            record.base_refs = list(saved.base_refs)
            record.former_base = saved.former_base or ""
            record.notes = list(saved.notes)
            self._folder.was_on_disk = False
            self._saver.clear_cache()
            refusal = await self._refs.move_branch(saved.work, saved.base, record) if saved.work else None
            await self._folder.write_record(record)
            return refusal

    async def has_saved(self, commit: str) -> bool:
        return commit == await self._refs.latest_work() or commit in await self._refs.saves()

    async def find_base(self) -> str:
        return (await self._folder.fresh_base()).commit

    async def starts_from_foreign_code(self, forks: Collection[str]) -> bool:
        if not (start := self._folder.checkout.start):
            return False
        own = await asyncio.to_thread(self._workspace.checkout_ids) - set(forks)
        return await origins.is_foreign(self._repository, start, own)

    async def place_branch(self, commit: str) -> Snapshot:
        async with self._lock:
            if not (record := await self._folder.load_record()) or await self._folder.is_on_disk():
                raise checkout_error(f"{self._refs.branch} is being worked on, so it was not moved.")
            if not await self._source.git.contains(commit, await self._refs.read_work() or record.base):
                raise checkout_error(f"{commit[:12]} does not build on {self._refs.branch}, so that was not moved.")
            await self._refs.set_base(record.base)
            await self._refs.set_work(commit)
            snapshot = await self._refs.snapshot_of(commit, record.base)
            refusal = await self._refs.move_branch(commit, record.base, record, even_if_unchanged=True)
            await self._folder.write_record(record)
            return replace(snapshot, notes=(refusal,) if refusal else ())

    async def copied_files(self) -> list[str]:
        record = await self._folder.load_record()
        return list(record.copies) if record else []

    async def review_push(
        self, remote: Remote, commit: str, secrets: tuple[str, ...], copied: CopiedContents
    ) -> PushReview:
        git = self._source.git
        target = await pushing.find_target(git, remote, self._refs.branch, commit, await self._base_name())
        record = await self._folder.load_record()
        bases = await self._refs.all_bases() + ([record.base] if record else [])
        return await review_push(git, target, commit, bases, secrets, copied)

    async def squash(self, parents: tuple[str, ...], message: str) -> None:
        async with self._lock:
            await self._folder.ensure_exists()
            await history.squash(await self._folder.git(), parents, message)

    async def push(self, remote: Remote, commit: str) -> PushResult:
        return await pushing.push(self._source.git, remote, self._refs.branch, commit, await self._base_name())

    async def remote_branch(self, remote: Remote, last_seen: str | None, base: str | None) -> RemoteBranch:
        if not (record := await self._folder.load_record()):
            raise checkout_error(f"{self._refs.branch} has no work yet.")
        work = await self._refs.read_work() or record.base
        git = self._source.git
        target = await pushing.find_target(git, remote, self._refs.branch, work, base or await self._base_name())
        return await pushing.compare_branch(git, target, work, record.base, last_seen)

    async def replace_history(self, old: str, new: str) -> tuple[str, ...]:
        """Puts the work on `new` in place of `old`, and returns the files in conflict."""
        async with self._lock:
            record = await self._folder.ensure_exists()
            await self._folder.lend(record, new)
            if await self._refs.changed_files(old, new) and new not in record.theirs:
                await self._folder.update_record(record, theirs=[*record.theirs, new])
            return await history.replace(await self._folder.git(), old, new)

    async def merge(self, commit: str, name: str | None = None) -> tuple[str, ...]:
        """Merges a commit of a subagent or of the remote's branch into the work, and returns the files in conflict."""
        async with self._lock:
            record = await self._folder.ensure_exists()
            git = await self._folder.git()
            await self._folder.lend(record, commit)
            if name:
                return await history.merge(git, commit, name)
            name = f"the remote's {self._refs.branch}"
            saves = set(await self._refs.saves())
            if commit not in saves and commit not in record.theirs:
                await self._folder.update_record(record, theirs=[*record.theirs, commit])
            # A save that was pushed and is no longer in the work has been undone. The merge must not bring its changes
            # back, but must bring other people's. So the commits are merged one by one, the oldest first.
            undone = None
            for missing in (await git("rev-list", "--topo-order", "--reverse", commit, "--not", "HEAD", "--")).split():
                if missing in record.theirs:
                    await history.merge_without_changes(git, undone)
                    undone = None
                    if unmerged := await history.merge(git, missing, name):
                        return unmerged
                elif missing in saves:
                    undone = missing
            await history.merge_without_changes(git, undone)
            return ()

    async def lend(self, commits: tuple[str, ...]) -> None:
        async with self._lock:
            record = await self._folder.ensure_exists()
            await self._folder.history.add(record.base, *commits)
            await self._folder.update_record(record, offered=list(dict.fromkeys((*record.offered, *commits))))

    async def retire(self, keep_ignored: bool) -> RetireResult:
        """Saves the work and removes the folder, unless it holds something that no save does."""
        async with self._lock:
            if not await self._folder.is_on_disk():
                await asyncio.to_thread(self._folder.history.remove)
                return RetireResult(True)
            record = await self._folder.ensure_exists()
            try:
                unsaved = await self._save_and_list_unsaved(record)
            except RunnerError as error:
                reason = f"Its work could not be saved. {error}"
            else:
                if keep_ignored and record.files:
                    unsaved.append("files that git ignores")
                reason = f"The checkout {self._folder.root} holds {', and '.join(unsaved[:5])}." if unsaved else ""
            if not reason:
                await self._folder.remove()
                await asyncio.to_thread(self._folder.history.remove)
            return RetireResult(not reason, reason)

    async def _base_name(self) -> str:
        record = await self._folder.load_record()
        return self._folder.checkout.start or self._workspace.settings.base or (record.base_name if record else "")

    async def _move_work_to(self, record: CheckoutRecord, commit: str) -> None:
        await self._refs.set_work(commit)
        self._saver.clear_cache()
        await self._refs.move_branch(commit, record.base, record)
        await self._folder.write_record(record)

    async def _may_hold_unsaved_work(self, record: CheckoutRecord) -> bool:
        """Returns whether the folder may hold unsaved work. What an unfinished `setup` left does not count."""
        return await self._folder.is_on_disk() and (record.set_up or not record.set_up_began)

    async def _save_and_list_unsaved(self, record: CheckoutRecord) -> list[str]:
        """Saves the work, and describes what would still be lost if the folder were removed."""
        if record.is_unused and not await self._may_hold_unsaved_work(record):
            return []
        if not await self._may_hold_unsaved_work(record):
            return ["what an unfinished `setup` left, beside the work of earlier turns"]
        self._saver.clear_cache()
        snapshot = await self._save_quietly(record)
        unsaved = await find_unsaved_work(await self._folder.git(), self._folder.root, record, snapshot.commit)
        if snapshot.conflict:
            unsaved.append("a conflict")
        return unsaved + record.left_out + [f"{name}, of which no copy could be kept" for name in record.unsaved]

    async def _save_quietly(self, record: CheckoutRecord, commit_message: str | None = None) -> Snapshot:
        """Saves the work, and keeps the save's notes in the record until the next save reports them."""
        snapshot = await self._saver.save(record, commit_message)
        await self._folder.update_record(record, notes=list(snapshot.notes))
        return snapshot

    async def _merge(self, git: Git, record: CheckoutRecord, base: BaseCommit) -> tuple[str, ...]:
        """Commits the work in progress and merges the base in. Returns the files in conflict."""
        saved = await self._save_quietly(record, f"Keep the work in progress before merging {base.name}")
        former = BaseCommit(record.base_name, saved.base or record.base)
        # The new base is recorded first, with the former one as a fallback, so the diff stays right after a crash.
        await self._set_base(git, record, base, former.commit)
        try:
            unmerged = await history.merge(git, base.commit, base.name)
        except RunnerError:
            await self._set_base(git, record, former, "")
            raise
        for file in await self._source.tracked(base.commit, list(record.copies)):
            record.copies.pop(file, None)
        await self._folder.write_record(record)
        if not unmerged:
            await self._save_quietly(record)
        return unmerged

    async def _set_base(self, git: Git, record: CheckoutRecord, base: BaseCommit, former: str) -> None:
        """Records a new base. `former` is the commit to fall back on if the merge of the new one is abandoned."""
        await self._refs.set_base(base.commit)
        record.base_name = base.name
        record.base = base.commit
        record.former_base = former
        await self._folder.write_record(record)
        # The agent may be at work on its own branch of the base's name.
        remote = replace(base, refs=tuple(ref for ref in base.refs if ref.startswith("refs/remotes/")))
        await git("update-ref", "--stdin", stdin=os.fsencode(layout.ref_updates(remote)))
