"""The values in which a runner speaks of checkouts."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Checkout:
    """The hub stores this and hands it to every call."""

    id: str
    """Letters, digits and hyphens. The work is on the branch `nightdesk/ID`."""
    workspace: str
    start: str | None = None
    """A branch or commit to start from and sync with, in place of the workspace's base."""
    base_commit: str | None = None
    """The last commit of the base that the checkout holds. None before the first `prepare`, and without git."""
    foreign: bool = False
    """It holds a stranger's code, which runs only in the sandbox, with no `copy`, no `env` and a cache of its own."""
    scratch: bool = False
    """An empty folder with none of the workspace's files or `env`, for a turn that only thinks."""


@dataclass(frozen=True, slots=True)
class Prepared:
    base_commit: str | None = None
    branch: str | None = None
    """None where the session works in a plain or shared folder."""
    notes: tuple[str, ...] = ()
    """Sentences for the thread, such as that the base could not be fetched. Each is given once."""
    secrets: tuple[str, ...] = ()
    """Values in the copied files that the hub must mask."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    commit: str
    """The checkout's HEAD, or a commit on top of it that holds what is uncommitted."""
    tree: str
    changed: tuple[str, ...]
    """The files that differ from the base commit."""
    notes: tuple[str, ...] = ()
    """Sentences for the thread, such as why the branch was not moved."""
    base: str | None = None
    """The commit that `changed` is relative to."""
    files: str | None = None
    """Names the saved copy of the files that git ignores. None if turns made none."""
    conflict: str | None = None
    """A commit that holds the checkout as it is, with its conflict markers. The other fields are of the last save."""


@dataclass(frozen=True, slots=True)
class SavePoint:
    """A state of the work to which it can be put back."""

    commit: str | None = None
    base: str | None = None
    """With `commit`, None where there is no branch."""
    files: str | None = None
    """Names the saved copy of the files that no branch holds."""
    conflict: str | None = None


@dataclass(frozen=True, slots=True)
class FolderSave:
    """A save of a plain, shared or scratch folder."""

    files: str
    limit: str = ""
    """Where the folder is too large to save whole, the limit in words."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """How a later save differs from an earlier one."""

    differs: bool
    lost: tuple[str, ...] = ()
    """On a branch, the files whose earlier changes are gone. Elsewhere, the files that were deleted."""


@dataclass(frozen=True, slots=True)
class Undone:
    """The result of putting work back."""

    changed: tuple[str, ...]
    skipped: tuple[str, ...] = ()
    """Files that stay as they are, because someone has changed them since, or they were never saved."""
    notes: tuple[str, ...] = ()
    """Sentences for the thread on what else is not as it was."""


@dataclass(frozen=True, slots=True)
class FileChange:
    name: str
    added: int
    removed: int


@dataclass(frozen=True, slots=True)
class Diff:
    files: tuple[FileChange, ...]
    patch: str | None
    """A blob id. None when nothing differs."""


class SyncOutcome(StrEnum):
    UP_TO_DATE = "up_to_date"
    MERGED = "merged"
    CONFLICTED = "conflicted"
    """The merge is left open in the checkout, for the agent to finish."""


@dataclass(frozen=True, slots=True)
class SyncResult:
    outcome: SyncOutcome
    base: str
    """Its name, such as `origin/main`."""
    base_commit: str
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Retirement:
    removed: bool
    reason: str = ""
    """Why it was kept."""
