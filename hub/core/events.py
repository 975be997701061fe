"""What has happened, told to whoever subscribes. An event is published after its commit."""

import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from hub.core.address import Address
from hub.core.tasks import Tasks
from hub.core.turns import TurnStatus

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Event:
    """Subscribe to this class to hear them all."""


@dataclass(frozen=True, slots=True)
class MessageHandled(Event):
    """A message or click has had its reply, or has become a turn."""

    address: Address


@dataclass(frozen=True, slots=True)
class TurnStarted(Event):
    turn: int
    session: str
    address: Address


@dataclass(frozen=True, slots=True)
class TurnFinished(Event):
    turn: int
    session: str
    address: Address
    status: TurnStatus
    reason: str


@dataclass(frozen=True, slots=True)
class ApprovalChanged(Event):
    approval: str
    address: Address
    state: str


@dataclass(frozen=True, slots=True)
class DeliveryFailed(Event):
    address: Address
    reason: str
    key: str


@dataclass(frozen=True, slots=True)
class ChatMoved(Event):
    old: Address
    new: Address


@dataclass(frozen=True, slots=True)
class MemberRemoved(Event):
    """An account has lost its role, by an owner's word or by a reload of the settings."""

    channel: str
    user: str


@dataclass(frozen=True, slots=True)
class ChannelChanged(Event):
    channel: str
    problem: str
    """Empty once it is connected."""


EventT = TypeVar("EventT", bound=Event)
Subscriber = Callable[[EventT], Coroutine[Any, Any, None] | None]


class Events:
    def __init__(self) -> None:
        self._subscribers: defaultdict[type, list[Subscriber[Any]]] = defaultdict(list)
        self._tasks = Tasks()

    def subscribe(self, kind: type[EventT], subscriber: Subscriber[EventT]) -> None:
        self._subscribers[kind].append(subscriber)

    def publish(self, event: Event) -> None:
        """Never waits and never raises: a subscriber cannot harm the work that it hears of."""
        for subscriber in (*self._subscribers[type(event)], *self._subscribers[Event]):
            try:
                if work := subscriber(event):
                    self._tasks.start(work)
            except Exception:
                log.exception("A subscriber to %s failed.", type(event).__name__)

    async def close(self) -> None:
        await self._tasks.close()
