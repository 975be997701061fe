"""Saves a checkout, in whatever state it is, as one commit in the operator's repository."""

import asyncio
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hub.core.markup import code_span
from hub.execution.runner.checkouts import Snapshot
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local import checkpoints, history, limits
from hub.execution.runner.local.checkout_folder import UNFINISHED, CheckoutFolder
from hub.execution.runner.local.checkpoints import PackListener
from hub.execution.runner.local.file_saves import as_text
from hub.execution.runner.local.git import LONGEST_LISTING, Git, GitInterruptedError, checkout_error
from hub.execution.runner.local.linked_files import empty_outdated_submodules
from hub.execution.runner.local.locks import clear_checkout_locks
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs, Conflict
from hub.execution.runner.local.status import GitStatus, file_sizes, read_status, with_conflict_markers
from hub.execution.runner.local.workfiles import Exclusions, working_tree, written_submodules

# The arguments are the parent, the subject and the tree. It is dated as its parent is, so that the same work always
# gives the same commit.
_WORK_IN_PROGRESS = """
parent=$(git rev-list -1 --format='%T %ct' "$1" --)
case $parent in *"$3 "*) echo "$1"; exit ;; esac
date="@${parent##* } +0000"
GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$1" -m "$2" "$3"
"""
# The same for files with conflict markers. Standard input is the message, and what is being merged is a second parent.
_CONFLICT = """
date="@$(git rev-list -1 --format=%ct "$1" -- | tail -n 1) +0000"
theirs=$(git rev-parse --quiet --verify MERGE_HEAD) || :
GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$1" ${theirs:+-p "$theirs"} "$2"
"""
_IS_INTACT = """
git cat-file -e "$1^{commit}"
git status --porcelain --untracked-files=no >/dev/null
git symbolic-ref --quiet HEAD >/dev/null || git cat-file -e HEAD
git rev-list --objects --quiet --ignore-missing HEAD --not "$1" --
"""
_CHANGES = 'git log -c -z --raw --format= --no-abbrev --no-renames HEAD --not "$@" --'
_MOST_NAMED = 5


@dataclass(frozen=True)
class _WorkingTree:
    """The working tree as git would commit it."""

    tree: str | None
    """The id of the tree, or None if nothing differs from HEAD."""
    left_out: tuple[str, ...] = ()
    """What is not in the tree and why, in Markdown."""
    too_large: tuple[str, ...] = ()
    """The first name in each group of files that is past a limit."""


class CheckoutSaver:
    """Saves one checkout. The caller must not run two calls at once."""

    def __init__(self, folder: CheckoutFolder, refs: CheckoutRefs, source: Git) -> None:
        self._folder = folder
        self._refs = refs
        self._source = source
        self._inspected_head: str | None = None
        self._last: tuple[tuple[object, ...], Snapshot] | None = None

    def clear_cache(self) -> None:
        """Drops the cached result of the last save. Call this when the saved work changes in another way."""
        self._last = None

    async def save(
        self,
        record: CheckoutRecord,
        commit_message: str | None = None,
        during_turn: bool = False,
        on_pack: PackListener | None = None,
    ) -> Snapshot:
        """Saves the work, and rebuilds a broken `.git` if needed. The snapshot holds only the notes that are new."""
        try:
            snapshot = await self._save(record, commit_message, during_turn, on_pack)
        except GitInterruptedError:
            # What ended the shell may also end the check below, and a sound `.git` would then be replaced.
            raise
        except RunnerError:
            git = await self._folder.git()
            if not (during_turn or await git.succeeds(_IS_INTACT, record.base)):
                await self._folder.rebuild_git(record)
            elif await self._lacks_last_save(git):
                await self._folder.lend_saved_commits(record)
            else:
                raise
            self.clear_cache()
            snapshot = await self._save(record, commit_message, during_turn, on_pack)
        notes = (*record.notes, *(note for note in snapshot.notes if note not in record.told))
        await self._folder.update_record(record, notes=[], told=list(snapshot.notes))
        return replace(snapshot, notes=notes, files=record.files)

    async def last_save(self, record: CheckoutRecord) -> Snapshot:
        """Returns a snapshot of the latest work in the operator's repository, or else of the base."""
        work = await self._refs.read_work() or record.base
        is_merging = record.former_base and not await self._source.contains(work, record.base)
        snapshot = await self._refs.snapshot_of(work, record.former_base if is_merging else record.base)
        return replace(snapshot, files=record.files)

    async def reset_to_save(self, record: CheckoutRecord, work: str) -> tuple[str, ...]:
        """Resets the branch and the files to a save. Returns the names of the files that this changed."""
        git = await self._folder.git()
        await self._folder.history.add(record.base, work, await self._refs.latest_work())
        await asyncio.to_thread(clear_checkout_locks, self._folder.root)
        status = await read_status(git, record.base, record.former_base)
        present = await self._save_without_branch(git, record, status)
        unsaved = {name for group in await self._past_limits(record, status) for name in group.names}
        for name in unsaved.intersection(name for name, _ in await self._refs.files_in([work] if unsaved else [])):
            destination = await self._folder.set_aside(name)
            record.notes.append(
                f"{code_span(name)} was too large to save, so it was moved to {code_span(str(destination))}."
            )
        changed = await self._refs.changed_files(present, work)
        # A turn that edits `.gitignore` can bring into a save what `setup` made.
        spared = [name for name in changed if record.was_made_by_setup(name)]
        await history.reset_to_save(git, self._refs.branch, work, await self._refs.head_of(work), present, spared)
        return tuple(name for name in changed if not record.was_made_by_setup(name))

    async def exclusions(
        self, git: Git, record: CheckoutRecord, status: GitStatus
    ) -> tuple[Exclusions, list[limits.LeftOut]]:
        """Returns what stays off the branch: the copied files, nested repositories, and whatever is over a limit."""
        left_out = await self._past_limits(record, status)
        unchanged = (name for group in left_out for name in group.names)
        return await Exclusions.of(git, record.copies, unchanged, status.head or status.base, status.nested), left_out

    async def _lacks_last_save(self, git: Git) -> bool:
        """Returns whether the agent's `git gc` has pruned the last save, to which no ref in the checkout leads."""
        work = await self._refs.latest_work()
        return bool(work and not await git.commit_of(work))

    async def _save(
        self, record: CheckoutRecord, commit_message: str | None, during_turn: bool, on_pack: PackListener | None
    ) -> Snapshot:
        git = await self._folder.git()
        async with git.one_shell(), self._source.one_shell():
            return await self._save_with(git, record, commit_message, during_turn, on_pack)

    async def _save_with(
        self,
        git: Git,
        record: CheckoutRecord,
        commit_message: str | None,
        during_turn: bool,
        on_pack: PackListener | None,
    ) -> Snapshot:
        if not during_turn and await empty_outdated_submodules(git):
            await self._folder.update_record(record, linked_at="")
        status = await read_status(git, record.base, record.former_base, refresh=not during_turn)
        if status.unfinished and during_turn:
            raise checkout_error(f"A {status.unfinished} is open in the checkout. Finish or abort it first.")
        if status.unfinished:
            status = await self._abort_unfinished(git, record, status)
        await self._folder.save_ignored(record, status.ignored + status.nested)
        if marked := await with_conflict_markers(git, status.unmerged):
            if commit_message is not None:
                raise checkout_error(f"{format_names(marked)} still has a conflict. Ask the agent to resolve it first.")
            return await self._save_conflict(git, record, status, marked)
        status = await self._clean_history(git, record, status)
        files = await self._read_files(git, record, status)
        if commit_message is not None and (files.tree or "MERGE_HEAD" in status.states):
            await asyncio.to_thread(clear_checkout_locks, self._folder.root)
            await history.commit_tree(git, files.tree or "HEAD", commit_message)
            status = await read_status(git, record.base, record.former_base)
            files = replace(files, tree=None)
        return await self._publish(git, record, status, files, on_pack)

    async def _publish(
        self, git: Git, record: CheckoutRecord, status: GitStatus, files: _WorkingTree, on_pack: PackListener | None
    ) -> Snapshot:
        """Commits the files, copies the commit to the operator's repository, and moves the branch there."""
        state = (status.base, status.head, files, tuple(status.nested))
        if self._last and self._last[0] == state:
            return self._last[1]
        commit = await self._commit(git, status, files.tree)
        await self._transfer(git, status, commit, on_pack)
        if commit != await self._refs.latest_work():
            await self._refs.set_work(commit)
        snapshot = await self._refs.snapshot_of(commit, status.base)
        notes = []
        if files.left_out:
            notes.append(f"Left out of the branch, and only in the checkout: {'; '.join(files.left_out)}.")
        committed = await self._refs.nested_repositories(commit, status.base) if snapshot.changed else []
        for nested in (*status.nested, *committed)[:_MOST_NAMED]:
            notes.append(
                f"{format_names([nested])} is a git repository of its own, so its files are not on the branch."
            )
        refusal = await self._refs.move_branch(commit, status.base, record)
        if gone := await asyncio.to_thread(self._gone, record.too_large):
            record.notes.append(f"⚠️ {format_names(gone)} is gone. It was in no save, so `!undo` cannot bring it back.")
        record.left_out = list(files.left_out)
        record.too_large = list(files.too_large)
        await self._folder.write_record(record)
        snapshot = replace(snapshot, notes=(*notes, refusal) if refusal else tuple(notes))
        # While the branch lags behind, each save tries to move it again.
        self._last = None if refusal else (state, snapshot)
        return snapshot

    def _gone(self, names: list[str]) -> list[str]:
        return [name for name in names if not os.path.lexists(self._folder.root / name)]

    async def _save_conflict(self, git: Git, record: CheckoutRecord, status: GitStatus, marked: list[str]) -> Snapshot:
        """Adds a commit with the conflict markers to the saves. Markers never get onto the branch."""
        files = await self._read_files(git, record, status)
        message = f"{self._refs.work_in_progress}\n\n{json.dumps(Conflict(status.base, marked)._asdict())}\n"
        made = await git.script(
            _CONFLICT, status.head or status.base, files.tree or "HEAD^{tree}", stdin=message.encode()
        )
        conflict = made.stdout.decode().strip()
        await self._transfer(git, status, conflict)
        await self._refs.add_save(conflict)
        note = f"{format_names(marked)} has a conflict, so the branch stays as it was until that is resolved."
        return replace(await self.last_save(record), notes=(note,), conflict=conflict)

    async def _abort_unfinished(self, git: Git, record: CheckoutRecord, status: GitStatus) -> GitStatus:
        """Aborts an unfinished rebase, cherry-pick or revert. If that loses saved work, it restores the last save."""
        operation = status.unfinished
        last = await self.last_save(record)
        await self._save_without_branch(git, record, status)
        await asyncio.to_thread(clear_checkout_locks, self._folder.root)
        await history.abort(git)
        status = await read_status(git, record.base, record.former_base)
        if await self._builds_on(git, record, status, last):
            outcome = "It was aborted, so the work is as it was before it began."
        else:
            await self.reset_to_save(record, last.commit)
            status = await read_status(git, record.base, record.former_base)
            outcome = "The checkout was rebuilt from the last save."
        record.notes.append(f"The agent left a {operation} half done. {outcome}")
        await self._folder.write_record(record)
        return status

    async def _builds_on(self, git: Git, record: CheckoutRecord, status: GitStatus, last: Snapshot) -> bool:
        """Returns whether the checkout is on its branch, has no conflict, and still has all of the last save."""
        if status.unfinished or status.unmerged or await git("branch", "--show-current") != self._refs.branch:
            return False
        present = await self._save_without_branch(git, record, status)
        if not await self._source.contains(present, await self._refs.head_of(last.commit)):
            return False
        return not await self._refs.lost_changes(last.commit, present, status.base)

    async def _save_without_branch(self, git: Git, record: CheckoutRecord, status: GitStatus) -> str:
        """Adds the checkout's current state to the saves without moving the branch, and returns that commit."""
        files = await self._read_files(git, record, status)
        commit = await self._commit(git, status, files.tree)
        await self._transfer(git, status, commit)
        await self._refs.add_save(commit)
        return commit

    async def _clean_history(self, git: Git, record: CheckoutRecord, status: GitStatus) -> GitStatus:
        """Removes copied files, and what is over a limit, from the commits that the agent made since the last save."""
        if status.head in (None, status.base, self._inspected_head):
            return status
        kept = await self._accepted_commits(record, status)
        has_copies = bool(record.copies) and bool(
            await git("rev-list", "-1", "--full-history", "HEAD", "--not", *kept, "--", *record.copies)
        )
        too_much = await self._committed_past_limits(git, kept)
        if has_copies or too_much:
            await asyncio.to_thread(clear_checkout_locks, self._folder.root)
            await history.remove_from_history(git, await Exclusions.of(git, record.copies, too_much, status.base), kept)
            what = "A file named in `copy`" if has_copies else "More than a save may hold"
            record.notes.append(f"{what} had been committed. It was taken out of the checkout's commits.")
            status = await read_status(git, record.base, record.former_base)
        self._inspected_head = status.head
        return status

    async def _committed_past_limits(self, git: Git, kept: list[str]) -> list[str]:
        """Returns the files over a limit that were written by the commits after the `kept` ones."""
        rows = os.fsdecode((await git.script(_CHANGES, *kept, limit=LONGEST_LISTING)).stdout).split("\0")
        # Each change is a row of modes, ids and a letter, and then a name. The new id is the last one.
        changes = [(fields.split()[-2], name) for fields, name in _pairs(rows)]
        written = [(blob, name) for blob, name in changes if blob.strip("0")]
        queries = "".join(f"{blob}\n" for blob, _ in written).encode()
        answers = await git("cat-file", "--batch-check=%(objectsize)", stdin=queries)
        sizes: dict[str, int] = {}
        for (_, name), size in zip(written, answers.splitlines(), strict=True):
            sizes[name] = max(int(size) if size.isdecimal() else 0, sizes.get(name, 0))
        if not limits.may_exceed(sizes):
            return []
        saved = await self._refs.files_in(kept)
        removed = {name for blob, name in changes if not blob.strip("0")}.intersection(name for name, _ in saved)
        groups = await asyncio.to_thread(limits.leave_out, sizes, saved, len(removed))
        return [name for group in groups for name in group.names]

    async def _past_limits(self, record: CheckoutRecord, status: GitStatus) -> list[limits.LeftOut]:
        """Returns the groups of uncommitted files that are over a limit."""
        sizes = await asyncio.to_thread(file_sizes, self._folder.root, status.added + status.modified)
        if not limits.may_exceed(sizes):
            return []
        saved = await self._refs.files_in(await self._accepted_commits(record, status))
        return await asyncio.to_thread(limits.leave_out, sizes, saved, len(status.deleted))

    async def _accepted_commits(self, record: CheckoutRecord, status: GitStatus) -> list[str]:
        """Returns the commits whose files are already in the operator's repository, so no limit applies to them."""
        known = {status.base, record.base, *record.theirs, await self._refs.latest_work()}
        return await checkpoints.present(self._source, sorted(filter(None, known)))

    async def _read_files(self, git: Git, record: CheckoutRecord, status: GitStatus) -> _WorkingTree:
        left_out = [f"{format_names([name])} is a submodule" for name in await written_submodules(git, record.copies)]
        if status.is_clean and status.head:
            return _WorkingTree(None, tuple(left_out))
        exclusions, past_limits = await self.exclusions(git, record, status)
        tree, problem = await working_tree(git, status, exclusions)
        left_out += [group.description for group in past_limits[:_MOST_NAMED]]
        if len(past_limits) > _MOST_NAMED:
            left_out.append(f"and {sum(len(group.names) for group in past_limits[_MOST_NAMED:]):,} more files")
        if problem:
            left_out.append(f"what git could not read ({problem})")
        # A name with escapes could not be looked for again.
        firsts = [group.names[0] for group in past_limits[:_MOST_NAMED]]
        return _WorkingTree(tree, tuple(left_out), tuple(name for name in firsts if name == as_text(name)))

    async def _commit(self, git: Git, status: GitStatus, tree: str | None) -> str:
        """Returns a new commit of the tree on top of HEAD, or HEAD itself if there is no tree."""
        head = status.head or status.base
        if not tree:
            return head
        made = await git.script(_WORK_IN_PROGRESS, head, self._refs.work_in_progress, tree)
        return made.stdout.decode().strip()

    async def _transfer(self, git: Git, status: GitStatus, commit: str, on_pack: PackListener | None = None) -> None:
        """Copies the commit's objects to the operator's repository, if it lacks them."""
        held = [status.base, *filter(None, [await self._refs.read_work()])]
        if commit not in held:
            # The folder is in the hub's home, where the next start removes it, and where a small TMPDIR does not
            # matter.
            with tempfile.TemporaryDirectory(dir=self._folder.root.parent, suffix=UNFINISHED) as folder:
                pack = Path(folder, "pack")
                await checkpoints.pack(git, [commit], held, pack)
                if on_pack:
                    on_pack(commit, held, pack)
                await checkpoints.unpack(self._source, pack)
            await self._source("rev-list", "--objects", "--quiet", commit, "--not", *held, "--")


def _pairs(rows: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(rows)
    for row in remaining:
        if row.lstrip().startswith(":"):
            yield row, next(remaining)


def format_names(names: Sequence[str]) -> str:
    return ", ".join(code_span(as_text(name)) for name in names[:_MOST_NAMED])
