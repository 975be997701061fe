"""A checkout's refs in the operator's repository, where its work outlives the folder.

No ref but the branch is named `nightdesk/ID`, so that git never finds that name ambiguous.
"""

import json
import os
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from hub.execution.runner.checkouts import REVIEW_PREFIX, Diff, Snapshot
from hub.execution.runner.local.git import IDENTITY, LONGEST_LISTING, Git, git_error_text, parse_file_names
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.workfiles import DIFF_OPTIONS, collect_diff
from hub.store.blobs import Blobs

# Each save is the second parent of a commit whose first parent is the save before it. So one ref keeps them all, where
# a reflog would expire, and would not get into a backup. The arguments are that ref, the save, and the ref of the
# latest work if it is to move.
_ADD_SAVE = f"""
export {" ".join(f"{name}={value}" for name, value in IDENTITY.items())}
export GIT_CONFIG_PARAMETERS="$GIT_CONFIG_PARAMETERS 'core.fsync=objects,reference'"
found=$(git for-each-ref --format='%(objectname) %(parent)' "$1")
earlier=${{found%% *}}
[ -n "$earlier" ] || earlier=$(git commit-tree -m "Saves of one thread" "$(git mktree </dev/null)")
tip=$earlier
[ "${{found##* }}" = "$2" ] || tip=$(git commit-tree -p "$earlier" -p "$2" -m Save "$2^{{tree}}")
{{ echo "update $1 $tip"; [ -z "$3" ] || echo "update $3 $2"; }} | git update-ref --stdin
"""
_FIRST_FORMAT = "refs/nightdesk/"


class Conflict(NamedTuple):
    """The state of an open conflict. It is stored as JSON in the message of the save that holds the markers."""

    base: str
    marked: list[str]


class CheckoutRefs:
    """Reads and writes one checkout's refs: its branch, its latest work, every earlier save and its base."""

    def __init__(self, source: Git, checkout: str) -> None:
        self._git = source
        self.branch = f"nightdesk/{checkout}"
        self.work_in_progress = f"Work in progress on {self.branch}"
        """The subject of a commit that holds what was uncommitted."""
        self._work = f"refs/nightdesk-work/{checkout}"
        self._saves = f"refs/nightdesk-saves/{checkout}"
        self._base = f"refs/nightdesk-base/{checkout}"
        self._has_branch = not checkout.startswith(REVIEW_PREFIX)
        self._latest: str | None = None
        self._recent_changes: deque[tuple[str, str, tuple[str, ...]]] = deque(maxlen=4)
        """The last results of `changed_files`, which are asked for again when two saves are compared."""
        self.last_set_base: str | None = None
        """The base commit that this process last set."""

    async def read_work(self) -> str | None:
        self._latest = await self._git.commit_of(self._work)
        return self._latest

    async def latest_work(self) -> str | None:
        """Returns the latest work as this process last saw it, which saves a call to git."""
        return self._latest or await self.read_work()

    async def saves(self) -> list[str]:
        """Returns every commit that was ever saved, the newest first."""
        found = await self._git.attempt("rev-list", "--first-parent", "--min-parents=2", "--parents", self._saves, "--")
        return [line.split()[2] for line in found.stdout.decode().splitlines()]

    async def read_base(self) -> str | None:
        return await self._git.commit_of(self._base)

    async def all_bases(self) -> list[str]:
        """Returns the commits that the checkout has had as its base, as far as git remembers them."""
        return (await self._git.attempt("rev-list", "--walk-reflogs", self._base, "--")).stdout.decode().split()

    async def set_base(self, commit: str) -> None:
        """Points the base ref at the commit, which keeps `git gc` from pruning objects that the checkout borrows."""
        await self._git("update-ref", "--create-reflog", self._base, commit)
        self.last_set_base = commit

    async def set_work(self, commit: str | None) -> None:
        """Makes the commit the latest work."""
        if commit:
            await self._git.script(_ADD_SAVE, self._saves, commit, self._work)
        elif await self.read_work():
            await self._git("update-ref", "-d", self._work)
        self._latest = commit

    async def add_save(self, commit: str) -> None:
        """Adds the commit to the saves, and leaves the latest work as it is."""
        await self._git.script(_ADD_SAVE, self._saves, commit, "")

    async def head_of(self, work: str) -> str:
        """Returns the commit that the checkout was on when the work was saved."""
        _, parents, subject = (await self._git("rev-list", "-1", "--format=%P%n%s.", work, "--")).split("\n")
        return parents.split()[0] if subject == f"{self.work_in_progress}." else work

    async def conflict_in(self, save: str) -> Conflict | None:
        """Reads the conflict from the message of a save that holds markers. Returns None if the save is not here."""
        if not await self._git.commit_of(save):
            return None
        _, body = (await self._git("rev-list", "-1", "--format=%b", save, "--")).split("\n", 1)
        return Conflict(**json.loads(body))

    async def snapshot_of(self, commit: str, base: str) -> Snapshot:
        """Describes a commit. It asks the operator's repository, whose answers no agent can influence."""
        tree = await self._git("rev-parse", f"{commit}^{{tree}}")
        return Snapshot(commit, tree, await self.changed_files(base, commit), base=base)

    async def changed_files(self, one: str, other: str) -> tuple[str, ...]:
        """Returns the files that differ between two commits, given by their ids."""
        for first, second, names in self._recent_changes:
            if (first, second) == (one, other):
                return names
        listing = await self._git.output("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other, "--")
        names = parse_file_names(listing)
        self._recent_changes.append((one, other, names))
        return names

    async def lost_changes(self, before: str, after: str, base: str) -> list[str]:
        """Returns the files whose changes in the earlier save are gone from the later one, as after a git reset."""
        if before in (after, base):
            return []
        fork = (await self._git.attempt("merge-base", before, after)).stdout.decode().strip() or base
        dropped: set[str] = set()
        for start in {base, fork}:
            dropped |= set(await self.changed_files(start, before)) - set(await self.changed_files(start, after))
        if dropped:
            arguments = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", before, after, "--")
            dropped -= set(parse_file_names(await self._git.output("diff-tree", *arguments))[1::3])
        return sorted(dropped)

    async def files_in(self, commits: Collection[str]) -> set[tuple[str, int]]:
        """Returns the name and size of each file in those commits."""
        files = set()
        for commit in commits:
            listing = await self._git.script('git ls-tree -rlz "$1"', commit, limit=LONGEST_LISTING)
            for line in os.fsdecode(listing.stdout).split("\0")[:-1]:
                fields, _, name = line.partition("\t")
                size = fields.split()[-1]
                files.add((name, int(size) if size.isdecimal() else 0))
        return files

    async def nested_repositories(self, commit: str, base: str) -> list[str]:
        """Returns the nested repositories that were added since the base. The commit holds only a pointer to each."""
        rows = parse_file_names(await self._git.output("diff-tree", "-r", "-z", "--diff-filter=A", base, commit, "--"))
        return [name for modes, name in zip(rows[::2], rows[1::2], strict=True) if " 160000 " in modes]

    async def diff(self, commit: str, base: str, blobs: Blobs) -> Diff:
        arguments = ("diff-tree", "-r", *DIFF_OPTIONS, base, commit, "--")
        return await collect_diff(lambda file: self._git.output(*arguments, into=file), blobs)

    async def move_branch(
        self, commit: str, base: str, record: CheckoutRecord, even_if_unchanged: bool = False
    ) -> str | None:
        """Moves the branch to the commit. Returns the reason why it could not be moved, or None."""
        if not self._has_branch:
            return None
        tip = await self._git.commit_of(f"refs/heads/{self.branch}")
        if tip is None and not (even_if_unchanged or await self.changed_files(base, commit)):
            return None
        if tip != commit:
            kept = f"so it was not moved. The latest work is in {self._work}."
            if tip and tip != record.branch_at and not await self._is_ours(tip, commit):
                return f"The branch {self.branch} has someone else's commits, {kept}"
            # Unlike `update-ref`, this refuses a branch that any worktree has checked out or is rebasing.
            moved = await self._git.attempt("branch", "--force", "--no-track", self.branch, commit)
            if moved.code and b"worktree" not in moved.stderr and b"checked out" not in moved.stderr:
                return f"Git refused the branch {self.branch} ({git_error_text(moved.stderr)}), {kept}"
            if moved.code:
                return f"The branch {self.branch} is checked out, {kept}"
        record.branch_at = commit
        return None

    async def _is_ours(self, tip: str, commit: str) -> bool:
        return tip in await self.saves() or await self._git.contains(commit, tip)


async def migrate_refs(git: Git, checkouts: Collection[str]) -> None:
    """Moves the work that version 0.1.0 kept in `refs/nightdesk/ID`, with the earlier saves in that ref's reflog.

    Only these checkouts' refs are touched, as another hub may use the same repository.
    """
    for line in (await git("for-each-ref", "--format=%(refname) %(objectname)", _FIRST_FORMAT)).splitlines():
        ref, commit = line.split()
        if (checkout := ref.removeprefix(_FIRST_FORMAT)) not in checkouts:
            continue
        refs = CheckoutRefs(git, checkout)
        earlier = (await git.attempt("rev-list", "--walk-reflogs", ref, "--")).stdout.decode().split()
        for save in reversed(earlier):
            await refs.add_save(save)
        await refs.add_save(commit)
        if not await refs.read_work():
            await refs.set_work(commit)
        await git("update-ref", "-d", ref, commit)
