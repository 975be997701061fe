"""Reads the state of a working tree, with one scan of its files."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from hub.execution.runner.local.git import LONGEST_LISTING, Git, checkout_error

# The arguments are the base and the former base. The former one counts when the merge of the base was abandoned.
# With a third argument, git may store in the index what it learns of the files' times.
_STATUS = r"""
base=$1 former=$2
[ -z "$base" ] || git cat-file -e "$base^{commit}"
if [ -n "$former" ] && ! git merge-base --is-ancestor "$base" HEAD && ! grep -qs "$base" "$GIT_DIR/MERGE_HEAD"; then
    base=$former
fi
printf '# base %s\0' "$base"
for state in rebase-merge rebase-apply sequencer CHERRY_PICK_HEAD REVERT_HEAD MERGE_HEAD; do
    [ ! -e "$GIT_DIR/$state" ] || printf '# state %s\0' "$state"
done
[ ! -e "$GIT_WORK_TREE/.gitmodules" ] || printf '# submodules yes\0'
[ -z "$3" ] || export GIT_OPTIONAL_LOCKS=1
git ls-files -v | grep -q '^[a-zS]' &
git -c core.fsync=index status \
    --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all --ignored=matching
if wait $!; then printf '# unwatched yes\0'; fi
"""
_FIELDS_BEFORE_NAME = {"1": 8, "u": 10}
_CONFLICT_MARKER = "^(<{7}|>{7}) "


@dataclass
class GitStatus:
    """The state of a checkout. Names are relative to the top of its working tree."""

    base: str = ""
    head: str | None = None
    """The current commit, or None on a branch that has none yet."""
    states: list[str] = field(default_factory=list)
    """The files in `.git` that show an unfinished merge, rebase, cherry-pick or revert."""
    has_unwatched: bool = False
    """Whether git was told to overlook changes to some files."""
    has_submodules: bool = False
    added: list[str] = field(default_factory=list)
    """Files that HEAD does not have, staged or not."""
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)
    """Untracked folders that are repositories of their own."""
    unstaged: list[str] = field(default_factory=list)
    """Files that the index lacks, or has in another version."""
    missing: list[str] = field(default_factory=list)
    """Files that the index has, and the working tree does not."""

    @property
    def lists_every_change(self) -> bool:
        """Whether `unstaged` and `missing` are all that `git add --all` would change in the index."""
        return not (self.has_unwatched or self.has_submodules or self.nested or self.unmerged)

    @property
    def is_clean(self) -> bool:
        return not (self.added or self.modified or self.deleted or self.unmerged or self.has_unwatched)

    @property
    def unfinished(self) -> str | None:
        """The name of an operation that stopped half way. A merge does not count, as it is left open for the agent."""
        if any(state.startswith("rebase") for state in self.states):
            return "rebase"
        if "REVERT_HEAD" in self.states and self.unmerged:
            return "revert"
        if "sequencer" in self.states or ("CHERRY_PICK_HEAD" in self.states and self.unmerged):
            return "cherry-pick"
        return None


async def read_status(git: Git, base: str = "", former_base: str = "", refresh: bool = False) -> GitStatus:
    """Reads the state. `refresh` may lock the index for a moment, so it is not for when an agent is at work.

    Until the index is refreshed, each scan reads in full every file that was touched, or is as new as the index.
    """
    done = await git.script(_STATUS, base, former_base, "yes" if refresh else "", limit=LONGEST_LISTING)
    status = await asyncio.to_thread(_parse, done.stdout)
    if status.missing:
        status.nested += await asyncio.to_thread(_repositories_in_place_of_files, git.folder, status)
    return status


async def with_conflict_markers(git: Git, names: list[str]) -> list[str]:
    """Returns those of the files that still hold conflict markers."""
    if not names:
        return []
    found = await git.query("grep", "-z", "--files-with-matches", "-E", _CONFLICT_MARKER, "--", *names)
    return list(dict.fromkeys(os.fsdecode(name) for name in found.stdout.split(b"\0") if name))


def file_sizes(root: Path, names: list[str]) -> dict[str, int]:
    """Returns the size of each file, and 0 for one that is gone. This call blocks."""
    sizes = {}
    for name in names:
        try:
            sizes[name] = (root / name).lstat().st_size
        except OSError:
            sizes[name] = 0
    return sizes


def _repositories_in_place_of_files(root: Path, status: GitStatus) -> list[str]:
    """Returns the nested repositories that have a tracked file's name. Git lists only that the file is missing."""
    root = root.resolve()
    found = []
    for name in status.missing:
        folder = root / name
        if not os.path.lexists(folder / ".git") or folder.resolve() != folder:
            continue
        # Git does list the files if that `.git` is no repository.
        if not any(added.startswith(f"{name}/") for added in status.added):
            found.append(name)
    return found


def _parse(output: bytes) -> GitStatus:
    status = GitStatus()
    for line in os.fsdecode(output).split("\0")[:-1]:
        kind = line[:1]
        if kind == "#":
            _read_header(status, line)
        elif kind == "!":
            status.ignored.append(line[2:].removesuffix("/"))
        elif kind == "?" and line.endswith("/"):
            status.nested.append(line[2:-1])
        elif kind == "?":
            status.added.append(line[2:])
            status.unstaged.append(line[2:])
        elif kind in _FIELDS_BEFORE_NAME:
            _read_tracked(status, line)
        else:
            raise checkout_error("Git's list of changed files could not be read. Ask again, or start afresh with !new.")
    return status


def _read_header(status: GitStatus, line: str) -> None:
    key, _, value = line[2:].partition(" ")
    if key == "base":
        status.base = value
    elif key == "state":
        status.states.append(value)
    elif key == "unwatched":
        status.has_unwatched = True
    elif key == "submodules":
        status.has_submodules = True
    elif key == "branch.oid" and value != "(initial)":
        status.head = value


def _read_tracked(status: GitStatus, line: str) -> None:
    fields = line.split(" ", _FIELDS_BEFORE_NAME[line[0]])
    changes = fields[1]
    name = fields[-1]
    status.has_submodules |= fields[2].startswith("S")
    if changes[1] == "D":
        status.missing.append(name)
    elif changes[1] != ".":
        status.unstaged.append(name)
    if line[0] == "u":
        status.unmerged.append(name)
    elif "D" in changes:
        status.deleted.append(name)
    elif "A" in changes:
        status.added.append(name)
    else:
        status.modified.append(name)
