"""What a hook may do with a message on its way to the agent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hub.core.turns import Asker


@dataclass(frozen=True, slots=True)
class Answer:
    """A hook's result that answers the message itself. No agent is asked."""

    text: str


@dataclass(frozen=True, slots=True)
class Replace:
    """A hook's result whose text later hooks and the agent see in place of the message's."""

    text: str


@dataclass(frozen=True, slots=True)
class Inject:
    """A hook's result whose text the agent gets beside the message."""

    text: str


@dataclass(frozen=True, slots=True)
class Reject:
    """A hook's result that keeps the message from the agent. The sender is told the reason."""

    reason: str = ""


HookResult = Answer | Replace | Inject | Reject | None
Hook = Callable[[Asker, str], Awaitable[HookResult]]
