"""Decides which files are too large or too many to go on a branch."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from hub.core.markup import code_span

LARGEST_FILE = 50 * 2**20
MOST_NEW_FILES = 5000
MOST_NEW_BYTES = 250 * 2**20
"""The limits on new files and new bytes apply to one save."""


@dataclass(frozen=True)
class LeftOut:
    """A group of files that a save leaves off the branch because of a limit."""

    names: tuple[str, ...]
    description: str
    """Names the files and the limit, in Markdown."""


def may_exceed(sizes: Mapping[str, int]) -> bool:
    """Returns whether a limit might be exceeded. This quick test spares most saves from listing the saved files."""
    return (
        len(sizes) > MOST_NEW_FILES
        or sum(sizes.values()) > MOST_NEW_BYTES
        or any(size > LARGEST_FILE for size in sizes.values())
    )


def leave_out(sizes: Mapping[str, int], saved: Collection[tuple[str, int]], removed: int) -> list[LeftOut]:
    """Chooses the files to leave off the branch, so that the rest are within the limits.

    `sizes` holds the added and changed files. `saved` holds the names and sizes in the base and the last save. Each
    removed file makes room for a new one, so that moving a large folder is saved whole.
    """
    sizes = {name: size for name, size in sizes.items() if (name, size) not in saved}
    saved_names = {name for name, _ in saved}
    left_out = []
    for name, size in sorted(sizes.items()):
        if size > LARGEST_FILE:
            reason = f"{_megabytes(size)}, and the limit for a file is {_megabytes(LARGEST_FILE)}"
            left_out.append(LeftOut((name,), f"{_as_code(name)} ({reason})"))
    new = {name for name, size in sizes.items() if size <= LARGEST_FILE and name not in saved_names}
    while len(new) > MOST_NEW_FILES + removed:
        pattern, names = _heaviest_group(new, lambda name: 1)
        reason = f"{len(names):,} files, and the limit for a save is {MOST_NEW_FILES:,} new files"
        left_out.append(LeftOut(tuple(names), f"{_as_code(pattern)} ({reason})"))
        new.difference_update(names)
    known_files = {(PurePosixPath(name).name, size) for name, size in saved}
    new = {name for name in new if (PurePosixPath(name).name, sizes[name]) not in known_files}
    while sum(sizes[name] for name in new) > MOST_NEW_BYTES:
        pattern, names = _heaviest_group(new, sizes.__getitem__)
        total = sum(sizes[name] for name in names)
        reason = f"{_megabytes(total)}, and the limit for a save is {_megabytes(MOST_NEW_BYTES)} of new files"
        left_out.append(LeftOut(tuple(names), f"{_as_code(pattern)} ({reason})"))
        new.difference_update(names)
    return left_out


def _heaviest_group(names: Collection[str], weight: Callable[[str], int], folder: str = "") -> tuple[str, list[str]]:
    """Returns the smallest folder, or file type in a folder, that holds most of the weight, and the files in it.

    Choosing the smallest keeps the source files beside it on the branch.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for name in sorted(names):
        first, slash, _ = name.removeprefix(folder).partition("/")
        pattern = f"{first}/" if slash else f"*{PurePosixPath(first).suffix}"
        groups[folder + pattern].append(name)
    weights = {pattern: sum(map(weight, members)) for pattern, members in groups.items()}
    heaviest = max(weights, key=weights.__getitem__)
    if folder and weights[heaviest] * 2 <= sum(weights.values()):
        return folder, sorted(names)
    if heaviest.endswith("/"):
        return _heaviest_group(groups[heaviest], weight, heaviest)
    return heaviest, groups[heaviest]


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def _as_code(name: str) -> str:
    return code_span(name.encode(errors="backslashreplace").decode())
