"""A checkout's saved state, and the objects behind it, in a form that can go to another machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from hub.execution.runner.local.git import Git

ObjectId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
_MOST_TREES = 3


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """All that it takes, with the objects, to make the checkout again."""

    base_name: str
    base: ObjectId
    base_refs: tuple[str, ...] = ()
    former_base: ObjectId | None = None
    work: ObjectId | None = None
    """None until the first save."""
    notes: tuple[str, ...] = ()

    @property
    def commits(self) -> list[str]:
        return [commit for commit in (self.base, self.former_base, self.work) if commit]


async def present(git: Git, objects: list[str]) -> list[str]:
    """Those of the objects that the repository has."""
    answers = await git("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in objects).encode())
    return [line.split()[0] for line in answers.splitlines() if not line.endswith(" missing")]


async def pack(git: Git, wanted: list[str], held: list[str], file: Path) -> None:
    """Writes all that the wanted objects reach, but for what the held ones do. Both must be present."""
    # Git would otherwise send again the files of a held commit that is no ancestor of a wanted one.
    lines = [*wanted, *(f"^{name}" for name in held), *(f"^{name}^{{tree}}" for name in held[-_MOST_TREES:])]
    listing = "".join(f"{line}\n" for line in lines).encode()
    await git.output("pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout", stdin=listing, into=file)


async def keep_pack(git: Git, file: Path) -> None:
    """Takes the objects in as one pack, which suits a repository's whole history."""
    await git.script('exec git index-pack --stdin <"$1"', str(file))


async def unpack(git: Git, file: Path) -> None:
    """Takes in only the objects that are new, each as a file, so that many saves do not make many packs."""
    await git.script('exec git -c core.fsync=objects -c core.fsyncMethod=batch unpack-objects -q <"$1"', str(file))
