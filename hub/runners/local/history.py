"""Changing a checkout's own history: committing what is pending, merging the base, taking copied files out."""

import os
import re

from hub.runners.local.git import Git, checkout_error, complaint, names
from hub.runners.local.record import Record
from hub.runners.local.workfiles import SCRATCH_INDEX

_REBASING = '[ ! -d "$GIT_DIR/rebase-merge" ] && [ ! -d "$GIT_DIR/rebase-apply" ] || echo yes'
_COMMIT = """
git add --all --ignore-errors || [ $? = 1 ]
git update-index --force-remove -- "$@"
if [ -f "$GIT_DIR/MERGE_HEAD" ] || ! git diff --cached --quiet; then
    git commit --quiet --allow-empty-message --cleanup=whitespace --file=-
fi
"""
_TREE_WITHOUT = f"""{SCRATCH_INDEX}
git read-tree "$1"
shift
git update-index --force-remove -- "$@"
git write-tree
"""


async def conflicts(git: Git) -> tuple[str, ...]:
    return names(await git.output("diff", "-z", "--name-only", "--diff-filter=U"))


async def commit_pending(git: Git, record: Record, message: str) -> None:
    if (await git.script(_REBASING)).stdout:
        raise checkout_error("A rebase is open in the checkout. Ask the agent to finish or abort it first.")
    if unmerged := await conflicts(git):
        marked = await git.attempt("grep", "-z", "--files-with-matches", "-E", "^(<{7}|>{7}) ", "--", *unmerged)
        if marked.stdout:
            raise checkout_error(f"{names(marked.stdout)[0]} still has a conflict. Ask the agent to resolve it first.")
    await git.script(_COMMIT, *record.copies, stdin=message.encode(errors="replace"))


async def merge(git: Git, commit: str, name: str) -> tuple[str, ...]:
    """Returns the files in conflict, and then leaves the merge open."""
    done = await git.attempt("merge", "--quiet", "--ff", "--no-edit", "-m", f"Merge {name}", commit)
    unmerged = await conflicts(git) if done.code else ()
    if done.code and not unmerged:
        raise checkout_error(f"{name} could not be merged: {complaint(done.stderr)}. Ask the agent to merge it.")
    return unmerged


async def remove_copies(git: Git, record: Record, base: str) -> None:
    """Writes the commits since the base again without the copied files. The working tree stays as it is."""
    head = await git("rev-parse", "HEAD")
    renamed: dict[bytes, bytes] = {}
    for commit in (await git("rev-list", "--reverse", "--topo-order", head, f"^{base}")).split():
        tree = (await git.script(_TREE_WITHOUT, commit, *record.copies)).stdout.strip()
        headers, gap, message = (await git.output("cat-file", "commit", commit)).partition(b"\n\n")
        headers = re.sub(rb"\Atree \w+", b"tree " + tree, headers)
        headers = re.sub(rb"(?m)(?<=^parent )\w+", lambda parent: renamed.get(parent[0], parent[0]), headers)
        written = await git("hash-object", "-t", "commit", "-w", "--stdin", stdin=headers + gap + message)
        renamed[commit.encode()] = written.encode()
    await git("update-ref", "-m", "Take copied files out", "HEAD", os.fsdecode(renamed[head.encode()]), head)
    await git("update-index", "--force-remove", "--", *record.copies)
