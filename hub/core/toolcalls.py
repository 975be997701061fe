"""An agent's tool call, and what it would do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from hub.core.turns import Asker


@dataclass(frozen=True, slots=True)
class ToolCall:
    """All that the agent has said so far about one call. Every field is the agent's own claim."""

    id: str
    title: str = ""
    kind: str = "other"
    """ACP's tool kind: read, edit, delete, move, search, execute, think, fetch, switch_mode or other."""
    status: str = "pending"
    """pending, in_progress, completed or failed."""
    name: str = ""
    """The tool's name where the agent gives it. An MCP tool is `mcp__SERVER__TOOL` on every agent."""
    command: str | None = None
    directory: str | None = None
    """Where the command starts, if the call says so."""
    paths: tuple[str, ...] = ()
    diff: str | None = None
    arguments: str = ""
    """The raw input, as JSON."""


class EffectKind(StrEnum):
    """Classifies what a tool call would do, from the least serious to the most."""

    READ = "read"
    """Reads inside the workspace, or touches nothing."""
    EDIT = "edit"
    """An edit tool, inside the workspace."""
    COMMAND = "command"
    """Any other command or tool that is not seen to leave the workspace."""
    OUTSIDE = "outside"
    """Reads or writes outside the workspace."""
    PUBLISH = "publish"
    """Pushes, publishes or uploads."""
    UNRESOLVED = "unresolved"
    """Cannot be parsed, or what it would run or touch cannot be told without running it."""
    FORBIDDEN = "forbidden"
    """Destroys the machine or the user's home, or reads keys or the hub's home."""


@dataclass(frozen=True, slots=True)
class Effect:
    """One thing that a tool call would do."""

    kind: EffectKind
    reason: str
    """A short clause for a person, such as `reads /etc/hosts, outside the workspace`."""
    subject: str = ""
    """What rules are matched against: one simple command, or a tool's kind or name and then its path."""


class Mode(StrEnum):
    """Says how much an agent may do in a workspace without asking."""

    CAREFUL = "careful"
    STANDARD = "standard"
    TRUSTED = "trusted"


class Decision(StrEnum):
    """Says whether a tool call runs, is put to a person, or is refused."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Ruling:
    """A decision on a tool call, with its reason."""

    decision: Decision
    reason: str


@dataclass(frozen=True, slots=True)
class ToolCheck:
    """What a policy plug-in is asked about."""

    call: ToolCall
    effects: tuple[Effect, ...]
    asker: Asker
    workspace: str
    mode: Mode
    sandboxed: bool


PolicyHook = Callable[[ToolCheck], Awaitable[Ruling | None]]
