"""Looking at a working tree through an index of our own, which leaves the real one as it is."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from hub.runners.checkouts import Diff, FileChange
from hub.runners.local.git import Git, complaint, names
from hub.runners.local.record import Record
from hub.store.blobs import Blobs

LONGEST_PATCH = 8 * 2**20
DIFF_OPTIONS = (
    *("-z", "--numstat", "--patch", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)
SCRATCH_INDEX = """
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
"""
# The arguments are the base, the former base, and the copied files. Status 1 of `add` means that some were left out.
_STAGE = """
base=$1 former=$2
shift 2
if [ -n "$former" ] && ! git merge-base --is-ancestor "$base" HEAD && ! grep -qs "$base" "$GIT_DIR/MERGE_HEAD"; then
    base=$former
fi
[ ! -f "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE"
complete=yes
git -c core.splitIndex=false add --all --ignore-errors . || { [ $? = 1 ] && complete=no; } || exit 1
[ $# = 0 ] || git -c core.splitIndex=false update-index --force-remove -- "$@"
"""
# Git passes over what is written in a submodule's folder, and where that is not checked out, says nothing of it.
_SUBMODULES = """
written=$([ ! -f .gitmodules ] || git -c core.quotePath=false ls-files --stage | grep ^160000 | cut -f2 |
    while IFS= read -r folder; do
        case " $*" in *" $folder/"*) continue ;; esac
        if [ -e "$folder/.git" ]; then git diff --quiet --ignore-submodules=none -- "$folder"
        else [ -z "$(ls -A -- "$folder")" ]; fi || echo "error: $folder is a submodule"
    done)
[ -z "$written" ] || { complete=no; echo "$written" >&2; }
"""
_SURVEY = f"""{SCRATCH_INDEX}{_STAGE}{_SUBMODULES}
tree=$(git write-tree)
head=$(git rev-list -1 --format='%T %ct' HEAD -- 2>/dev/null || git rev-list -1 --format='%T %ct' "$base" --)
leak=$([ $# = 0 ] || git rev-list -1 --full-history HEAD "^$base" -- "$@" 2>/dev/null || :)
echo $base $tree $head $complete ${{leak:-none}}
"""
# New objects go to a store of their own, so that the repository may be read-only.
_DIFF = f"""{SCRATCH_INDEX}
export GIT_ALTERNATE_OBJECT_DIRECTORIES="\\"$(git rev-parse --git-path objects)\\"" GIT_OBJECT_DIRECTORY="$scratch"
{_STAGE}
git diff --cached {" ".join(DIFF_OPTIONS)} $base -- .
"""


@dataclass(frozen=True)
class Survey:
    base: str
    tree: str
    """Of all that is in the working tree, but for ignored and copied files."""
    head: str
    head_tree: str
    head_time: str
    left_out: str
    """Why some files are not in the tree."""
    leaks: bool
    """Whether a commit since the base holds a copied file."""


async def survey(git: Git, record: Record) -> Survey:
    done = await git.script(_SURVEY, record.base, record.former_base, *record.copies)
    base, tree, _, head, head_tree, head_time, complete, leak = done.stdout.decode().split()
    left_out = "" if complete == "yes" else complaint(done.stderr)
    return Survey(base, tree, head, head_tree, head_time, left_out, leak != "none")


async def working_diff(git: Git, blobs: Blobs, hidden: Iterable[str], base: str = "", former_base: str = "") -> Diff:
    """With no base, what differs from HEAD."""
    return await collect_diff(lambda file: git.script(_DIFF, base, former_base, *hidden, into=file), blobs)


async def collect_diff(write: Callable[[Path], Awaitable[object]], blobs: Blobs) -> Diff:
    """`write` puts the output of a diff with DIFF_OPTIONS into a file."""
    with tempfile.NamedTemporaryFile() as file:
        await write(Path(file.name))
        files, patch = await asyncio.to_thread(_parse, await asyncio.to_thread(file.read, 2 * LONGEST_PATCH))
    return Diff(files, await blobs.put(patch) if files else None)


def _parse(output: bytes) -> tuple[tuple[FileChange, ...], bytes]:
    counts, _, patch = output.partition(b"\0\0")
    if len(patch) > LONGEST_PATCH or len(output) == 2 * LONGEST_PATCH:
        patch = patch[:LONGEST_PATCH].rpartition(b"\n")[0] + b"\n[The rest of the patch is left out.]\n"
    rows = (row.split("\t", 2) for row in names(counts) if row.count("\t") >= 2)
    return tuple(FileChange(name, _count(added), _count(removed)) for added, removed, name in rows), patch


def _count(lines: str) -> int:
    """A binary file has a dash."""
    return int(lines) if lines.isdecimal() else 0
