"""What the hub needs of a place where a team merges."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from hub.core.errors import NightdeskError
from hub.proof.report import Verdict

STATUS_NAME = "nightdesk/proof"


class ForgeError(NightdeskError):
    def __init__(self, text: str, wait: float | None = None) -> None:
        """`wait` is set where the forge asks for a pause of that many seconds."""
        super().__init__(text)
        self.wait = wait


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    url: str
    title: str
    author: str
    state: PullState
    is_draft: bool
    head: str
    head_ref: str
    """The ref under which the repository's remote offers it."""
    base: str
    from_fork: bool
    conflicts: bool


@dataclass(frozen=True, slots=True)
class Remark:
    """A review or a comment."""

    id: str
    author: str
    text: str
    place: str = ""
    """Its file and line."""


@dataclass(frozen=True, slots=True)
class FailedCheck:
    id: str
    name: str
    summary: str
    job: int | None = None
    """Where it has a log."""


class Forge(Protocol):
    """One repository. Any call may raise `ForgeError`."""

    def number_in(self, link: str) -> int | None:
        """Of a link to one of this repository's pull requests."""

    async def get(self, number: int) -> Pull: ...

    async def propose(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """Opens the branch's pull request, or updates the one that is open."""

    async def update(self, number: int, body: str, draft: bool) -> Pull: ...

    async def set_status(self, commit: str, verdict: Verdict, description: str, link: str | None) -> None: ...

    async def remarks(self, number: int) -> Sequence[Remark]:
        """All that ask for something, oldest first, without those of bots."""

    async def can_write(self, person: str) -> bool: ...

    async def failed_checks(self, commit: str) -> Sequence[FailedCheck]:
        """Without the hub's own status."""

    async def failed_jobs(self, run: int) -> Sequence[FailedCheck]: ...

    async def log(self, job: int) -> str:
        """Its end. Empty where there is none to be had."""
