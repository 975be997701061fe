"""Builds trees and diffs of the working files with a temporary index, which leaves the real index unchanged."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hub.execution.runner.checkouts import Diff, FileChange
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.git import LONGEST_LISTING, Git, git_error_text, parse_file_names
from hub.execution.runner.local.status import GitStatus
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
_COPY_INDEX = """
export GIT_CONFIG_PARAMETERS="$GIT_CONFIG_PARAMETERS 'core.splitIndex=false' 'core.sparseCheckout=false'"
[ ! -f "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE"
"""
# Standard input holds the three lists of `Exclusions`, and $1 and $2 are the sizes of the first two.
# The refresh keeps git from storing again a file that is only as new as the index. Status 1 of `add` means that it
# could not take some files.
_STAGE = rf"""{_COPY_INDEX}
cat >"$scratch/lists"
git ls-files -vz | tr '\0\n' '\n\0' | sed -n 's/^[a-z] //p' | tr '\0\n' '\n\0' |
    git update-index -z --no-assume-unchanged --stdin
if [ "$1" != 0 ]; then
    head -c "$1" "$scratch/lists" | git update-index -z --index-info
    head -c "$(($1 + $2))" "$scratch/lists" | tail -c "$2" | git update-index -z --assume-unchanged --stdin
fi
git update-index -q --unmerged --refresh >/dev/null || :
complete=yes
git add --all --ignore-errors . || {{ [ $? = 1 ] && complete=no; }} || exit 1
[ "$1" = 0 ] || tail -c "+$(($1 + $2 + 1))" "$scratch/lists" | git update-index -z --index-info
"""
_TREE = f"""{SCRATCH_INDEX}{_STAGE}
echo $(git write-tree) $complete
"""
# Standard input holds $1 bytes of index entries, and then the names of the files to read. No other file is looked at.
# The entries go last, because the filter for Git LFS knows a moved file by the entry of its old name.
_TREE_FROM_LIST = f"""{SCRATCH_INDEX}{_COPY_INDEX}
if [ "$1" = 0 ]; then
    git update-index -z --add --remove --replace --stdin
else
    cat >"$scratch/lists"
    tail -c "+$(($1 + 1))" "$scratch/lists" | git update-index -z --add --remove --replace --stdin
    head -c "$1" "$scratch/lists" | git update-index -z --index-info
fi
git write-tree
"""
# Git passes over what is written in a submodule's folder, and where that is not checked out, says nothing of it.
_WRITTEN_SUBMODULES = """
git -c core.quotePath=false ls-files --stage | grep ^160000 | cut -f2 | while IFS= read -r folder; do
    case " $*" in *" $folder/"*) continue ;; esac
    if [ -e "$folder/.git" ]; then git diff --quiet --ignore-submodules=none -- "$folder"
    else [ -z "$(ls -A -- "$folder")" ]; fi || echo "$folder"
done
"""
# New objects go to a store of their own, so that the repository may be read-only.
_DIFF = f"""{SCRATCH_INDEX}
export GIT_ALTERNATE_OBJECT_DIRECTORIES="\\"$(git rev-parse --git-path objects)\\"" GIT_OBJECT_DIRECTORY="$scratch"
{_STAGE}
git diff --cached {" ".join(DIFF_OPTIONS)} $3 -- .
"""


@dataclass(frozen=True)
class Exclusions:
    """The files that are kept out of a tree, as input for `git update-index -z`.

    Each gets a placeholder that git is told not to look at, so that `git add` does not even read the file.
    """

    placeholders: bytes = b""
    names: bytes = b""
    final_entries: bytes = b""

    @classmethod
    async def of(
        cls, git: Git, removed: Iterable[str], unchanged: Iterable[str], base: str, nested: Iterable[str] = ()
    ) -> "Exclusions":
        """Builds exclusions for a tree without `removed` and `nested`, and with `unchanged` as in the base."""
        unchanged = set(unchanged)
        modes = dict.fromkeys(map(os.fsencode, unchanged.union(removed)), b"100644")
        modes |= dict.fromkeys(map(os.fsencode, nested), b"160000")
        files = sorted(modes)
        placeholders = b"".join(b"%s %s\t%s\0" % (modes[name], base.encode(), name) for name in files)
        names = b"".join(name + b"\0" for name in files)
        return cls(placeholders, names, _removals(files, base) + await _entries_in(git, base, unchanged))

    @property
    def sizes(self) -> tuple[str, str]:
        return str(len(self.placeholders)), str(len(self.names))

    @property
    def lists(self) -> bytes:
        return self.placeholders + self.names + self.final_entries


def _removals(names: Iterable[bytes], any_id: str) -> bytes:
    """Returns entries that take the files out of an index. Git asks for an object's id in each, and does not use it."""
    return b"".join(b"0 %s\t%s\0" % (any_id.encode(), name) for name in names)


async def _entries_in(git: Git, commit: str, files: set[str]) -> bytes:
    if not files:
        return b""
    wanted = set(map(os.fsencode, files))
    listing = (await git.script('git ls-tree -rz "$1"', commit, limit=LONGEST_LISTING)).stdout
    return b"".join(line + b"\0" for line in listing.split(b"\0") if line.partition(b"\t")[2] in wanted)


async def working_tree(git: Git, status: GitStatus, exclusions: Exclusions) -> tuple[str, str]:
    """Writes the tree of the files that git does not ignore. Returns its id, and git's error if it skipped any."""
    if status.lists_every_change and (tree := await _tree_from_status(git, status, exclusions)):
        return tree, ""
    done = await git.script(_TREE, *exclusions.sizes, stdin=exclusions.lists)
    tree, complete = done.stdout.decode().split()
    return tree, "" if complete == "yes" else git_error_text(done.stderr)


async def _tree_from_status(git: Git, status: GitStatus, exclusions: Exclusions) -> str | None:
    """Writes the tree without a second scan. Returns None if git has trouble with a file, which `git add` can skip."""
    excluded = set(exclusions.names.split(b"\0"))
    entries = _removals(map(os.fsencode, status.missing), status.base) + exclusions.final_entries
    names = b"".join(name + b"\0" for name in map(os.fsencode, status.unstaged) if name not in excluded)
    with suppress(RunnerError):
        done = await git.script(_TREE_FROM_LIST, str(len(entries)), stdin=entries + names)
        # For a name that no tree may hold, git only prints a warning.
        if not done.stderr:
            return done.stdout.decode().strip()
    return None


async def written_submodules(git: Git, copied: Iterable[str]) -> list[str]:
    if not await asyncio.to_thread((git.folder / ".gitmodules").exists):
        return []
    return (await git.script(_WRITTEN_SUBMODULES, *copied)).stdout.decode(errors="backslashreplace").splitlines()


async def working_diff(git: Git, blobs: Blobs, exclusions: Exclusions, base: str = "") -> Diff:
    """Returns the diff of the working files against the base, or against HEAD if no base is given."""
    arguments = (*exclusions.sizes, base)
    return await collect_diff(lambda file: git.script(_DIFF, *arguments, stdin=exclusions.lists, into=file), blobs)


async def collect_diff(write: Callable[[Path], Awaitable[object]], blobs: Blobs) -> Diff:
    """Runs `write`, which must put the output of a diff with DIFF_OPTIONS into a file, and parses that output."""
    with tempfile.NamedTemporaryFile() as file:
        await write(Path(file.name))
        files, patch = await asyncio.to_thread(_parse, await asyncio.to_thread(file.read, 2 * LONGEST_PATCH))
    return Diff(files, await blobs.put(patch) if files else None)


def _parse(output: bytes) -> tuple[tuple[FileChange, ...], bytes]:
    counts, _, patch = output.partition(b"\0\0")
    if len(patch) > LONGEST_PATCH or len(output) == 2 * LONGEST_PATCH:
        patch = patch[:LONGEST_PATCH].rpartition(b"\n")[0] + b"\n[The rest of the patch is left out.]\n"
    rows = (row.split("\t", 2) for row in parse_file_names(counts) if row.count("\t") >= 2)
    return tuple(FileChange(name, _count(added), _count(removed)) for added, removed, name in rows), patch


def _count(lines: str) -> int:
    """Parses a count of lines from `--numstat`, which gives a dash for a binary file."""
    return int(lines) if lines.isdecimal() else 0
