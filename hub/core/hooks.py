"""What a hook may do with a message on its way to the agent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hub.core.turns import Asker


@dataclass(frozen=True, slots=True)
class Answer:
    """The whole answer. No agent is asked."""

    text: str


@dataclass(frozen=True, slots=True)
class Replace:
    """Later hooks and the agent see this text in place of the message's."""

    text: str


@dataclass(frozen=True, slots=True)
class Inject:
    """The agent gets this text beside the message."""

    text: str


@dataclass(frozen=True, slots=True)
class Reject:
    reason: str = ""


HookResult = Answer | Replace | Inject | Reject | None
Hook = Callable[[Asker, str], Awaitable[HookResult]]
