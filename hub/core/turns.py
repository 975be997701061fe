"""The vocabulary of turns."""

from dataclasses import dataclass
from enum import StrEnum

from hub.core.address import Address


class TurnStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    STOPPED = "stopped"


UNFINISHED = (TurnStatus.QUEUED, TurnStatus.RUNNING)


class Origin(StrEnum):
    CHAT = "chat"
    WEBHOOK = "webhook"
    SCHEDULE = "schedule"
    CAMPAIGN = "campaign"
    AGENT = "agent"
    HUB = "hub"


class Trust(StrEnum):
    TRUSTED = "trusted"
    """An allowed person wrote the prompt."""
    UNTRUSTED = "untrusted"
    """It holds text from outside, such as a webhook's payload."""


class Audience(StrEnum):
    PRIVATE = "private"
    SHARED = "shared"


@dataclass(frozen=True, slots=True)
class Asker:
    """Who wants something done, and where the answer goes. It is fixed when the work is created."""

    key: str
    """Unique to this request, and the same if it is handled again after a crash."""
    address: Address
    person: int | None = None
    name: str = ""
    audience: Audience = Audience.SHARED
    reply_to: str | None = None
    origin: Origin = Origin.CHAT
    trust: Trust = Trust.TRUSTED
    user: str = ""
    """The person's id on the channel."""
