"""What the hub needs from a forge, which is a service such as GitHub that hosts pull requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from hub.core.errors import NightdeskError
from hub.proof.report import Verdict

STATUS_NAME = "nightdesk/proof"


class ForgeError(NightdeskError):
    """A forge could not be reached, or refused a request."""

    def __init__(self, text: str, wait: float | None = None) -> None:
        """`wait` is set where the forge asks for a pause of that many seconds."""
        super().__init__(text)
        self.wait = wait


class PullState(StrEnum):
    """Whether a pull request is open, merged, or closed without a merge."""

    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


@dataclass(frozen=True, slots=True)
class Pull:
    """A pull request as its forge reports it."""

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
    """A review or a comment on a pull request."""

    id: str
    author: str
    text: str
    place: str = ""
    """The file and line that it is about, if any."""


@dataclass(frozen=True, slots=True)
class FailedCheck:
    """A CI job, check or commit status that failed."""

    id: str
    name: str
    summary: str
    job: int | None = None
    """The id of the job, if it has a log."""


class Forge(Protocol):
    """One repository on a forge. Any call may raise `ForgeError`."""

    def number_in(self, link: str) -> int | None:
        """Returns the number in a link to one of this repository's pull requests, or None for any other link."""

    async def get(self, number: int) -> Pull: ...

    async def propose(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """Opens the branch's pull request, or updates the one that is open."""

    async def update(self, number: int, body: str, draft: bool) -> Pull: ...

    async def set_status(self, commit: str, verdict: Verdict, description: str, link: str | None) -> None: ...

    async def remarks(self, number: int) -> Sequence[Remark]:
        """Returns the reviews and comments that may ask for a change, oldest first, without those of bots."""

    async def can_write(self, person: str) -> bool: ...

    async def failed_checks(self, commit: str) -> Sequence[FailedCheck]:
        """Returns the commit's failed checks, without the hub's own status."""

    async def failed_jobs(self, run: int) -> Sequence[FailedCheck]: ...

    async def log(self, job: int) -> str:
        """Returns the end of a job's log, or an empty text if it is not available."""
