"""Finds work in a checkout that no save holds, and that removing the folder would lose."""

import asyncio
from pathlib import Path

from hub.execution.runner.local.copies import digests
from hub.execution.runner.local.git import Git
from hub.execution.runner.local.record import CheckoutRecord

# Prints one line for each finding. The arguments are commits that the operator's repository holds.
_SEARCH = r"""
for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
    [ ! -e "$GIT_DIR/$state" ] || echo "an unfinished merge or rebase"
done
! git rev-parse --quiet --verify refs/stash >/dev/null || echo "a stash"
elsewhere=$(git rev-list -1 --all --not "$@" --)
[ -z "$elsewhere" ] || echo "commits on another branch"
! git status --porcelain --untracked-files=no | grep -q '^[MA][MD]' || echo "changes that are only staged"
! git ls-files -v | grep -q '^[a-zS]' || echo "files that git is told not to watch"
unset GIT_DIR GIT_WORK_TREE
find . -path ./.git -prune -o -name .git -prune -print | while IFS= read -r nested; do
    inner=${nested%/.git}
    own=$(
        cd "$inner" && export GIT_DIR=.git && git rev-parse --git-dir >/dev/null 2>&1 || exit 0
        git status --porcelain && git rev-list -1 --all --not --remotes || echo unreadable
    )
    [ -z "$own" ] || echo "work in the nested repository ${inner#./}"
done
"""


async def find_unsaved_work(git: Git, folder: Path, record: CheckoutRecord, saved: str) -> list[str]:
    """Returns a short description of each kind of unsaved work, such as "a stash"."""
    found = (await git.script(_SEARCH, saved, record.base)).stdout.decode(errors="replace").splitlines()
    now = await asyncio.to_thread(digests, folder, record.copies)
    edited = [
        f"changes to the copied {file}" for file, digest in now.items() if digest not in ("", record.copies[file])
    ]
    return list(dict.fromkeys(found + edited))
