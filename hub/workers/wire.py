"""What a hub and its workers say to each other.

Temporal carries only a worker's `Declaration` and the id of each visit. All else goes to the hub's own server: a
visit's calls over a WebSocket, and bulk data in requests beside it.
"""

import inspect
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, Protocol, get_type_hints

from pydantic import TypeAdapter

from hub.execution.runner.checkouts import Checkout, SyncResult
from hub.execution.runner.errors import Failure
from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.checkpoints import Checkpoint, ObjectId
from hub.execution.runner.protocol import Runner
from hub.execution.runner.turns import AgentStatus

PREFIX = "/workers"
LARGEST_FRAME = LARGEST_BLOB = 256 * 2**20
LARGEST_PACK = 4 * 2**30
CHUNK = 2**18


@dataclass(frozen=True, slots=True)
class WorkerTerms:
    """What the hub tells a worker that would join."""

    version: str
    group: str
    lease: float


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    queue: str
    """Its own task queue, which no other process has ever polled."""
    capacity: int
    agents: tuple[AgentStatus, ...]

    @property
    def seats(self) -> str:
        """The task queue for turns, from which it takes as many as its capacity."""
        return f"{self.queue}.seats"


@dataclass(frozen=True, slots=True)
class WorkerUpdate:
    """A worker has taken a lease, which the hub then looks up, or has begun to drain."""

    name: str
    draining: bool = False


@dataclass(frozen=True, slots=True)
class RepositoryInfo:
    """The shape of the hub's repository."""

    object_format: str
    prefix: str
    shallow: str
    checkpoint: Checkpoint


@dataclass(frozen=True, slots=True)
class Arrival:
    checkout: Checkout
    moved: bool
    """It was last somewhere else, so a folder of its name is out of date."""
    settings: dict[str, Any]
    origin: RepositoryInfo | None
    """None where the checkout is an empty folder."""


@dataclass(frozen=True, slots=True)
class ObjectsRequest:
    wanted: list[ObjectId]
    held: list[ObjectId]


@dataclass(frozen=True, slots=True)
class CopiedFile:
    name: str
    mode: int
    version: str


class Hosting(Runner, Protocol):
    """The calls of a visit."""

    async def arrive(self, arrival: Arrival) -> None:
        """The first."""

    async def sync_with(self, checkout: Checkout, base: Base) -> SyncResult:
        """`sync` with a base that the hub has fetched."""


class FrameType(StrEnum):
    """In a frame, in place of a method's name."""

    DONE = "done"
    FAILED = "failed"
    CANCEL = "cancel"


Complaint = tuple[Failure, str]


@dataclass(frozen=True, slots=True)
class Frame:
    call: int
    word: str
    body: str = ""

    @classmethod
    def parse(cls, text: str) -> "Frame":
        call, word, body = text.split(" ", 2)
        return cls(int(call), word, body)

    def __str__(self) -> str:
        return f"{self.call} {self.word} {self.body}"


@cache
def shapes(method: str) -> tuple[Any, Any]:
    """The types of a call's arguments, as one tuple, and of its result."""
    function = getattr(Hosting, method)
    hints = get_type_hints(function)
    names = list(inspect.signature(function).parameters)[1:]
    return tuple[*(hints[name] for name in names)], hints["return"]  # type: ignore[misc]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(kind: Any, value: object) -> str:
    return _adapter(kind).dump_json(value).decode()


def decode(kind: Any, text: str | bytes) -> Any:
    return _adapter(kind).validate_json(text)
