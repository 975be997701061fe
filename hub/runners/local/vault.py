"""A checkout's refs in the operator's repository, where its work outlives the folder."""

import tempfile
from pathlib import Path

from hub.runners.checkouts import Diff, Snapshot
from hub.runners.local.bases import FETCH
from hub.runners.local.git import Git, checkout_error, complaint, names
from hub.runners.local.record import Record
from hub.runners.local.workfiles import DIFF_OPTIONS, Survey, collect_diff
from hub.store.blobs import Blobs

_OUTGOING = "refs/nightdesk/outgoing"
# A bundle can only hold a ref. Nothing is written if the receiver has every commit.
_BUNDLE = f"""
[ -n "$(git rev-list -1 "$@" --)" ] || exit 0
trap 'git update-ref -d {_OUTGOING}' EXIT
rm -f "$GIT_DIR/{_OUTGOING}.lock"
git update-ref {_OUTGOING} "$1"
shift
git bundle create --quiet - {_OUTGOING} "$@"
"""
# Dated as its parent is, so that the same work always gives the same commit.
_WORK_IN_PROGRESS = 'GIT_AUTHOR_DATE="@$1 +0000" GIT_COMMITTER_DATE="@$1 +0000" git commit-tree -p "$2" -m "$3" "$4"'


class Vault:
    def __init__(self, source: Git, checkout: str) -> None:
        self._git = source
        self.branch = f"nightdesk/{checkout}"
        self._work = f"refs/nightdesk/{checkout}"
        self._base = f"refs/nightdesk-base/{checkout}"
        self._subject = f"Work in progress on {self.branch}"
        self._latest: str | None = None
        self.held_base: str | None = None
        """As this process last set it."""

    async def work(self) -> str | None:
        self._latest = await self._git.commit_of(self._work)
        return self._latest

    async def latest_work(self) -> str | None:
        """As this process last saw it, which spares a call of git."""
        return self._latest or await self.work()

    async def has_held(self, commit: str) -> bool:
        """Whether that was ever the saved work."""
        return commit in (await self._git.attempt("rev-list", "--walk-reflogs", self._work, "--")).stdout.decode()

    async def base(self) -> str | None:
        return await self._git.commit_of(self._base)

    async def hold_base(self, commit: str) -> None:
        """Keeps `git gc` from pruning objects that the checkout borrows."""
        await self._git("update-ref", "--create-reflog", self._base, commit)
        self.held_base = commit

    async def hold_work(self, commit: str | None) -> None:
        change = ("--create-reflog", self._work, commit) if commit else ("-d", self._work)
        await self._git("update-ref", *change)
        self._latest = commit

    async def head_of(self, work: str) -> str:
        """The commit that the checkout was on when the work was saved."""
        _, parents, subject = (await self._git("rev-list", "-1", "--format=%P%n%s.", work, "--")).split("\n")
        return parents if subject == f"{self._subject}." else work

    async def store(self, checkout: Git, seen: Survey) -> str:
        """Fetches the surveyed work, and returns its commit."""
        commit = seen.head
        if seen.tree != seen.head_tree:
            made = await checkout.script(_WORK_IN_PROGRESS, seen.head_time, seen.head, self._subject, seen.tree)
            commit = made.stdout.decode().strip()
        if commit != (earlier := await self.work()):
            if commit == seen.base or not await self._fetch(checkout, commit, seen.base, earlier):
                await self.hold_work(commit)
            if await self.work() != commit:
                raise checkout_error("The checkout changed while it was being saved. Try again.")
        return commit

    async def describe(self, commit: str, base: str) -> Snapshot:
        """From the operator's repository, whose answers no agent can bend."""
        changed = await self._git.output("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, commit, "--")
        return Snapshot(commit, await self._git("rev-parse", f"{commit}^{{tree}}"), names(changed))

    async def nested_repositories(self, commit: str, base: str) -> list[str]:
        """The new ones, of which the commit holds only a pointer."""
        rows = names(await self._git.output("diff-tree", "-r", "-z", "--diff-filter=A", base, commit, "--"))
        return [name for modes, name in zip(rows[::2], rows[1::2], strict=True) if " 160000 " in modes]

    async def diff(self, commit: str, base: str, blobs: Blobs) -> Diff:
        arguments = ("diff-tree", "-r", *DIFF_OPTIONS, base, commit, "--")
        return await collect_diff(lambda file: self._git.output(*arguments, into=file), blobs)

    async def move_branch(self, snapshot: Snapshot, record: Record, even_if_unchanged: bool = False) -> str | None:
        """Returns why it stayed where it was, if it did."""
        tip = await self._git.commit_of(f"refs/heads/{self.branch}")
        if tip is None and not (snapshot.changed or even_if_unchanged):
            return None
        if tip != snapshot.commit:
            kept = f"so it was not moved. The latest work is in {self._work}."
            if tip and tip != record.branch_at and not await self._is_ours(tip, snapshot.commit):
                return f"The branch {self.branch} has someone else's commits, {kept}"
            # Unlike `update-ref`, this refuses a branch that any worktree has checked out or is rebasing.
            moved = await self._git.attempt("branch", "--force", "--no-track", self.branch, snapshot.commit)
            if moved.code and b"worktree" not in moved.stderr and b"checked out" not in moved.stderr:
                return f"Git refused the branch {self.branch} ({complaint(moved.stderr)}), {kept}"
            if moved.code:
                return f"The branch {self.branch} is checked out, {kept}"
        record.branch_at = snapshot.commit
        return None

    async def _is_ours(self, tip: str, commit: str) -> bool:
        return await self.has_held(tip) or await self._git.contains(commit, tip)

    async def _fetch(self, checkout: Git, commit: str, *known: str | None) -> bool:
        """Whether there was anything to fetch."""
        with tempfile.NamedTemporaryFile(suffix=".bundle") as bundle:
            await checkout.script(_BUNDLE, commit, *(f"^{one}" for one in known if one), into=Path(bundle.name))
            if not bundle.read(1):
                return False
            settings = ("-c", "core.logAllRefUpdates=always", "-c", "protocol.file.allow=always")
            await self._git(*settings, *FETCH, bundle.name, f"+{_OUTGOING}:{self._work}")
        return True
