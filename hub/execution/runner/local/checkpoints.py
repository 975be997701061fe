"""Transfers a checkout's saved state, and the git objects behind it, between machines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from hub.execution.runner.local.git import Git

ObjectId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
PackListener = Callable[[str, list[str], Path], None]
"""Is told of a commit, the commits that its pack builds on, and the pack's file, which it must open at once."""
_MOST_TREES = 3


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """The saved state of a checkout. Together with the git objects, it is enough to recreate the checkout."""

    base_name: str
    base: ObjectId
    base_refs: tuple[str, ...] = ()
    former_base: ObjectId | None = None
    work: ObjectId | None = None
    """The latest saved commit, or None until the first save."""
    notes: tuple[str, ...] = ()

    @property
    def commits(self) -> list[str]:
        return [commit for commit in (self.base, self.former_base, self.work) if commit]


async def present(git: Git, objects: list[str]) -> list[str]:
    """Returns those of the objects that the repository has."""
    answers = await git("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in objects).encode())
    return [line.split()[0] for line in answers.splitlines() if not line.endswith(" missing")]


async def pack(git: Git, wanted: list[str], held: list[str], file: Path) -> None:
    """Packs all objects reachable from `wanted` and not from `held`. The repository must have both."""
    # Git would otherwise send again the files of a held commit that is no ancestor of a wanted one.
    lines = [*wanted, *(f"^{name}" for name in held), *(f"^{name}^{{tree}}" for name in held[-_MOST_TREES:])]
    listing = "".join(f"{line}\n" for line in lines).encode()
    await git.output("pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout", stdin=listing, into=file)


async def import_pack(git: Git, file: Path) -> None:
    """Imports the objects as one pack, which suits a repository's whole history."""
    await git.script('exec git index-pack --stdin <"$1"', str(file))


async def unpack(git: Git, file: Path) -> None:
    """Imports only the new objects, each as a file, so that many saves do not make many packs."""
    await git.script('exec git -c core.fsync=objects -c core.fsyncMethod=batch unpack-objects -q <"$1"', str(file))
