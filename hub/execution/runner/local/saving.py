"""Turning whatever state a checkout is in into one commit in the operator's repository."""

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
from hub.execution.runner.local.file_saves import as_text
from hub.execution.runner.local.git import LONGEST_LISTING, Git, checkout_error
from hub.execution.runner.local.locks import clear_checkout_locks
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs, Conflict
from hub.execution.runner.local.status import GitStatus, file_sizes, read_status, with_conflict_markers
from hub.execution.runner.local.workfiles import Exclusions, working_tree, written_submodules

# The arguments are the parent, the subject and the tree. It is dated as its parent is, so that the same work always
# gives the same commit.
_WORK_IN_PROGRESS = """
[ "$(git rev-parse "$1^{tree}")" != "$3" ] || { echo "$1"; exit; }
date="@$(git rev-list -1 --format=%ct "$1" -- | tail -n 1) +0000"
GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$1" -m "$2" "$3"
"""
# The same for files with conflict markers. Standard input is the message, and what is being merged is a second parent.
_CONFLICT = """
date="@$(git rev-list -1 --format=%ct "$1" -- | tail -n 1) +0000"
theirs=$(git rev-parse --quiet --verify MERGE_HEAD) || :
GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$1" ${theirs:+-p "$theirs"} "$2"
"""
_IS_SOUND = """
git cat-file -e "$1^{commit}"
git status --porcelain --untracked-files=no >/dev/null
git symbolic-ref --quiet HEAD >/dev/null || git cat-file -e HEAD
git rev-list --objects --quiet --ignore-missing HEAD --not "$1" --
"""
_CHANGES = 'git log -c -z --raw --format= --no-abbrev --no-renames HEAD --not "$@" --'
_MOST_NAMED = 5


@dataclass(frozen=True)
class _Files:
    """The working tree as git would commit it."""

    tree: str | None
    """None where nothing differs from HEAD."""
    left_out: tuple[str, ...] = ()
    """What is not in the tree and why, in Markdown."""
    too_large: tuple[str, ...] = ()
    """The first name in each group of files that is past a limit."""


class Saver:
    """Saves one checkout. The caller takes one step at a time."""

    def __init__(self, site: CheckoutFolder, vault: CheckoutRefs, source: Git) -> None:
        self._site = site
        self._vault = vault
        self._source = source
        self._inspected_head: str | None = None
        self._last: tuple[tuple[object, ...], Snapshot] | None = None

    def forget(self) -> None:
        """To be called when the saved work changes in another way."""
        self._last = None

    async def save(
        self, record: CheckoutRecord, commit_message: str | None = None, during_turn: bool = False
    ) -> Snapshot:
        """The snapshot's notes hold only what the thread has not yet been told."""
        try:
            snapshot = await self._save(record, commit_message, during_turn)
        except RunnerError:
            if during_turn or await (await self._site.git()).succeeds(_IS_SOUND, record.base):
                raise
            await self._site.rebuild_git(record)
            self.forget()
            snapshot = await self._save(record, commit_message, during_turn)
        notes = (*record.notes, *(note for note in snapshot.notes if note not in record.told))
        await self._site.change(record, notes=[], told=list(snapshot.notes))
        return replace(snapshot, notes=notes, files=record.files)

    async def last_save(self, record: CheckoutRecord) -> Snapshot:
        """The latest work in the operator's repository, or else the base."""
        work = await self._vault.work() or record.base
        is_merging = record.former_base and not await self._source.contains(work, record.base)
        snapshot = await self._vault.describe(work, record.former_base if is_merging else record.base)
        return replace(snapshot, files=record.files)

    async def go_back(self, record: CheckoutRecord, work: str) -> tuple[str, ...]:
        """Makes the branch and the files those of a save. Returns the names of the files that this changed."""
        git = await self._site.git()
        await asyncio.to_thread(clear_checkout_locks, self._site.root)
        status = await read_status(git, record.base, record.former_base)
        present = await self._store_aside(git, record, status)
        unsaved = {name for group in await self._past_limits(record, status) for name in group.names}
        for name in unsaved.intersection(name for name, _ in await self._vault.files_in([work] if unsaved else [])):
            place = await self._site.set_aside(name)
            record.notes.append(f"{code_span(name)} was too large to save, so it was moved to {code_span(str(place))}.")
        changed = await self._vault.differing(present, work)
        # A turn that edits `.gitignore` can bring into a save what `setup` made.
        spared = [name for name in changed if record.is_of_set_up(name)]
        await history.go_back(git, self._vault.branch, work, await self._vault.head_of(work), present, spared)
        return tuple(name for name in changed if not record.is_of_set_up(name))

    async def exclusions(
        self, git: Git, record: CheckoutRecord, status: GitStatus
    ) -> tuple[Exclusions, list[limits.LeftOut]]:
        """The copied files, nested repositories, and whatever is past a limit."""
        left_out = await self._past_limits(record, status)
        unchanged = (name for group in left_out for name in group.names)
        return await Exclusions.of(git, record.copies, unchanged, status.head or status.base, status.nested), left_out

    async def _save(self, record: CheckoutRecord, commit_message: str | None, during_turn: bool) -> Snapshot:
        git = await self._site.git()
        status = await read_status(git, record.base, record.former_base)
        if status.unfinished and during_turn:
            raise checkout_error(f"A {status.unfinished} is open in the checkout. Finish or abort it first.")
        if status.unfinished:
            status = await self._end_unfinished(git, record, status)
        await self._site.save_ignored(record, status.ignored + status.nested)
        if marked := await with_conflict_markers(git, status.unmerged):
            if commit_message is not None:
                raise checkout_error(f"{listed(marked)} still has a conflict. Ask the agent to resolve it first.")
            return await self._save_conflict(git, record, status, marked)
        status = await self._clean_history(git, record, status)
        files = await self._read_files(git, record, status)
        if commit_message is not None and (files.tree or "MERGE_HEAD" in status.states):
            await asyncio.to_thread(clear_checkout_locks, self._site.root)
            await history.commit_tree(git, files.tree or "HEAD", commit_message)
            status = await read_status(git, record.base, record.former_base)
            files = replace(files, tree=None)
        return await self._publish(git, record, status, files)

    async def _publish(self, git: Git, record: CheckoutRecord, status: GitStatus, files: _Files) -> Snapshot:
        state = (status.base, status.head, files, tuple(status.nested))
        if self._last and self._last[0] == state:
            return self._last[1]
        commit = await self._commit(git, status, files.tree)
        await self._transfer(git, status, commit)
        if commit != await self._vault.latest_work():
            await self._vault.hold_work(commit)
        snapshot = await self._vault.describe(commit, status.base)
        notes = []
        if files.left_out:
            notes.append(f"Left out of the branch, and only in the checkout: {'; '.join(files.left_out)}.")
        committed = await self._vault.nested_repositories(commit, status.base) if snapshot.changed else []
        for nested in (*status.nested, *committed)[:_MOST_NAMED]:
            notes.append(f"{listed([nested])} is a git repository of its own, so its files are not on the branch.")
        refusal = await self._vault.move_branch(snapshot, record)
        if gone := await asyncio.to_thread(self._gone, record.too_large):
            record.notes.append(f"⚠️ {listed(gone)} is gone. It was in no save, so `!undo` cannot bring it back.")
        record.left_out = list(files.left_out)
        record.too_large = list(files.too_large)
        await self._site.keep(record)
        snapshot = replace(snapshot, notes=(*notes, refusal) if refusal else tuple(notes))
        # While the branch lags behind, each save tries to move it again.
        self._last = None if refusal else (state, snapshot)
        return snapshot

    def _gone(self, names: list[str]) -> list[str]:
        return [name for name in names if not os.path.lexists(self._site.root / name)]

    async def _save_conflict(self, git: Git, record: CheckoutRecord, status: GitStatus, marked: list[str]) -> Snapshot:
        """Conflict markers never get onto the branch. They are kept among the saves all the same."""
        files = await self._read_files(git, record, status)
        message = f"{self._vault.work_in_progress}\n\n{json.dumps(Conflict(status.base, marked)._asdict())}\n"
        made = await git.script(
            _CONFLICT, status.head or status.base, files.tree or "HEAD^{tree}", stdin=message.encode()
        )
        conflict = made.stdout.decode().strip()
        await self._transfer(git, status, conflict)
        await self._vault.hold_aside(conflict)
        note = f"{listed(marked)} has a conflict, so the branch stays as it was until that is resolved."
        return replace(await self.last_save(record), notes=(note,), conflict=conflict)

    async def _end_unfinished(self, git: Git, record: CheckoutRecord, status: GitStatus) -> GitStatus:
        """Aborts the operation. If that leaves less than the last save held, the last save is put back."""
        operation = status.unfinished
        last = await self.last_save(record)
        await self._store_aside(git, record, status)
        await asyncio.to_thread(clear_checkout_locks, self._site.root)
        await history.abort(git)
        status = await read_status(git, record.base, record.former_base)
        if await self._builds_on(git, record, status, last):
            outcome = "It was aborted, so the work is as it was before it began."
        else:
            await self.go_back(record, last.commit)
            status = await read_status(git, record.base, record.former_base)
            outcome = "The checkout was rebuilt from the last save."
        record.notes.append(f"The agent left a {operation} half done. {outcome}")
        await self._site.keep(record)
        return status

    async def _builds_on(self, git: Git, record: CheckoutRecord, status: GitStatus, last: Snapshot) -> bool:
        if status.unfinished or status.unmerged or await git("branch", "--show-current") != self._vault.branch:
            return False
        present = await self._store_aside(git, record, status)
        if not await self._source.contains(present, await self._vault.head_of(last.commit)):
            return False
        return not await self._vault.dropped(last.commit, present, status.base)

    async def _store_aside(self, git: Git, record: CheckoutRecord, status: GitStatus) -> str:
        """Keeps the checkout as it is among the saves, and moves no branch."""
        files = await self._read_files(git, record, status)
        commit = await self._commit(git, status, files.tree)
        await self._transfer(git, status, commit)
        await self._vault.hold_aside(commit)
        return commit

    async def _clean_history(self, git: Git, record: CheckoutRecord, status: GitStatus) -> GitStatus:
        """Takes copied files, and what is past a limit, out of the commits that the agent made since the last save."""
        if status.head in (None, status.base, self._inspected_head):
            return status
        kept = await self._accepted(record, status)
        has_copies = bool(record.copies) and bool(
            await git("rev-list", "-1", "--full-history", "HEAD", "--not", *kept, "--", *record.copies)
        )
        too_much = await self._committed_past_limits(git, kept)
        if has_copies or too_much:
            await asyncio.to_thread(clear_checkout_locks, self._site.root)
            await history.take_out(git, await Exclusions.of(git, record.copies, too_much, status.base), kept)
            what = "A file named in `copy`" if has_copies else "More than a save may hold"
            record.notes.append(f"{what} had been committed. It was taken out of the checkout's commits.")
            status = await read_status(git, record.base, record.former_base)
        self._inspected_head = status.head
        return status

    async def _committed_past_limits(self, git: Git, kept: list[str]) -> list[str]:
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
        saved = await self._vault.files_in(kept)
        removed = {name for blob, name in changes if not blob.strip("0")}.intersection(name for name, _ in saved)
        groups = await asyncio.to_thread(limits.leave_out, sizes, saved, len(removed))
        return [name for group in groups for name in group.names]

    async def _past_limits(self, record: CheckoutRecord, status: GitStatus) -> list[limits.LeftOut]:
        sizes = await asyncio.to_thread(file_sizes, self._site.root, status.added + status.modified)
        if not limits.may_exceed(sizes):
            return []
        saved = await self._vault.files_in(await self._accepted(record, status))
        return await asyncio.to_thread(limits.leave_out, sizes, saved, len(status.deleted))

    async def _accepted(self, record: CheckoutRecord, status: GitStatus) -> list[str]:
        """The commits whose files are in the operator's repository already, whatever their size."""
        known = {status.base, record.base, *record.theirs, await self._vault.latest_work()}
        return await checkpoints.present(self._source, sorted(filter(None, known)))

    async def _read_files(self, git: Git, record: CheckoutRecord, status: GitStatus) -> _Files:
        left_out = [f"{listed([name])} is a submodule" for name in await written_submodules(git, record.copies)]
        if status.is_clean and status.head:
            return _Files(None, tuple(left_out))
        exclusions, past_limits = await self.exclusions(git, record, status)
        tree, problem = await working_tree(git, exclusions)
        left_out += [group.description for group in past_limits[:_MOST_NAMED]]
        if len(past_limits) > _MOST_NAMED:
            left_out.append(f"and {sum(len(group.names) for group in past_limits[_MOST_NAMED:]):,} more files")
        if problem:
            left_out.append(f"what git could not read ({problem})")
        # A name with escapes could not be looked for again.
        firsts = [group.names[0] for group in past_limits[:_MOST_NAMED]]
        return _Files(tree, tuple(left_out), tuple(name for name in firsts if name == as_text(name)))

    async def _commit(self, git: Git, status: GitStatus, tree: str | None) -> str:
        """HEAD, or a commit of the tree on top of it."""
        head = status.head or status.base
        if not tree:
            return head
        made = await git.script(_WORK_IN_PROGRESS, head, self._vault.work_in_progress, tree)
        return made.stdout.decode().strip()

    async def _transfer(self, git: Git, status: GitStatus, commit: str) -> None:
        """Gives the operator's repository the objects that it lacks."""
        held = [status.base, *filter(None, [await self._vault.work()])]
        if commit not in held:
            # In the home, where the next start clears it away, and where a small TMPDIR does not matter.
            with tempfile.TemporaryDirectory(dir=self._site.root.parent, suffix=UNFINISHED) as folder:
                pack = Path(folder, "pack")
                await checkpoints.pack(git, [commit], held, pack)
                await checkpoints.unpack(self._source, pack)
            await self._source("rev-list", "--objects", "--quiet", commit, "--not", *held, "--")


def _pairs(rows: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(rows)
    for row in remaining:
        if row.lstrip().startswith(":"):
            yield row, next(remaining)


def listed(names: Sequence[str]) -> str:
    return ", ".join(code_span(as_text(name)) for name in names[:_MOST_NAMED])
