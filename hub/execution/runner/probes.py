"""The values in which a runner is asked to take a monitor's reading."""

from dataclasses import dataclass

from hub.core.toolcalls import Effect, ToolCall
from hub.execution.runner.checkouts import Checkout

LONGEST_PROBE = 60
"""Seconds."""
LARGEST_READING = 2**20
"""Bytes of a body's beginning, or of an output's end."""


@dataclass(frozen=True, slots=True)
class HttpProbe:
    url: str


@dataclass(frozen=True, slots=True)
class CommandProbe:
    checkout: Checkout
    command: str


Probe = HttpProbe | CommandProbe


@dataclass(frozen=True, slots=True)
class Assessment:
    """A probe as the policy sees it."""

    call: ToolCall
    effects: tuple[Effect, ...]
    sandboxed: bool


@dataclass(frozen=True, slots=True)
class ProbeResult:
    code: int | None
    """The HTTP status or the exit code. None if there was no answer, and then `text` says why."""
    text: str
