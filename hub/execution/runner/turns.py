"""The values in which a runner speaks of agents and their turns."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from hub.core.questions import Question
from hub.core.toolcalls import Effect, ToolCall
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import Failure


@dataclass(frozen=True, slots=True)
class AgentStatus:
    name: str
    sandboxed: bool
    problem: str = ""
    """Why it cannot start, with what to do."""
    warning: str = ""
    """Such as why it runs with no sandbox, with what to do."""


@dataclass(frozen=True, slots=True)
class ToolServer:
    """The hub's MCP server, over HTTP."""

    name: str
    url: str
    token: str


@dataclass(frozen=True, slots=True)
class SessionRequest:
    session: str
    agent: str
    checkout: Checkout
    resume: str | None = None
    """The agent's own id for the conversation to go on with. None starts a fresh one, even where one is warm."""
    tools: ToolServer | None = None


@dataclass(frozen=True, slots=True)
class OpenedSession:
    agent_session: str
    remembers: bool
    """Whether the agent holds the conversation that `resume` named. If not, the hub must hand over."""
    sandboxed: bool


@dataclass(frozen=True, slots=True)
class PromptImage:
    blob: str
    media_type: str = "image/png"


@dataclass(frozen=True, slots=True)
class TurnRequest:
    turn: str
    """Unique to one prompt of one attempt, so that nothing from an abandoned one can pass for it."""
    session: str
    prompt: str | None
    """None sends nothing, and follows what the agent has begun by itself: see `Runner.open_late_turn`."""
    pictures: tuple[PromptImage, ...] = ()
    """Left out where the agent takes none."""
    context: str = ""
    """Stands before the prompt, unless that is one of the agent's slash commands."""


class NoticeKind(StrEnum):
    ACTIVITY = "activity"
    """The agent has spoken, asked or spent money with no prompt open."""
    FILES = "files"
    """The working folder has changed since the last turn."""
    BACKGROUND = "background"
    """`tasks` is what now runs in the background."""
    LOST = "lost"
    """The agent has ended, and `tasks` with it."""


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that happened in a session between its turns."""

    id: str
    session: str
    kind: NoticeKind
    tasks: tuple[str, ...] = ()
    cause: str = ""
    """Of a loss: how a sentence about it begins, such as `The agent ended`."""


@dataclass(frozen=True, slots=True)
class LateTurn:
    """What an agent has begun with no prompt open."""

    agent: str
    sandboxed: bool
    is_visible: bool
    """Whether there are words or calls to show, and not only a cost or the end of an earlier call."""


class PermissionAnswer(StrEnum):
    ALLOW = "allow"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Usage:
    """Of one prompt alone. None means that the agent did not say."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cached_tokens: int = 0
    """How many of the input tokens were read from the model's cache."""
    cache_write_tokens: int = 0
    """How many of the input tokens were written to it."""


class Ending(StrEnum):
    FINISHED = "finished"
    STOPPED = "stopped"
    """By `stop_turn`, or by the agent after a denial."""
    REFUSED = "refused"
    CUT_SHORT = "cut_short"
    """The agent reached its own limit of tokens or requests."""
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class TextSaid:
    number: int
    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class Thinking:
    number: int
    step: str = ""
    """The current step of the agent's plan, where it shares one."""
    type: Literal["thinking"] = "thinking"


@dataclass(frozen=True, slots=True)
class ToolUsed:
    """A call began or changed."""

    number: int
    call: ToolCall
    type: Literal["tool"] = "tool"


@dataclass(frozen=True, slots=True)
class PermissionAsked:
    number: int
    request: str
    call: ToolCall
    effects: tuple[Effect, ...] = ()
    """Worked out by the runner, which alone can see the files."""
    can_allow_once: bool = True
    """If not, a yes reaches the agent as a no."""
    type: Literal["permission"] = "permission"


@dataclass(frozen=True, slots=True)
class QuestionAsked:
    """The agent waits for a person's answers."""

    number: int
    request: str
    questions: tuple[Question, ...]
    call: ToolCall | None = None
    """The call that an answer would allow, where the question came as a request for permission."""
    effects: tuple[Effect, ...] = ()
    type: Literal["question"] = "question"


@dataclass(frozen=True, slots=True)
class UsageReported:
    """The prompt's usage so far, which replaces any earlier report."""

    number: int
    usage: Usage
    type: Literal["usage"] = "usage"


@dataclass(frozen=True, slots=True)
class TurnEnded:
    number: int
    ending: Ending
    failure: Failure | None = None
    detail: str = ""
    """Of a failure: one plain sentence with what to do."""
    type: Literal["ended"] = "ended"


TurnEvent = TextSaid | Thinking | ToolUsed | PermissionAsked | QuestionAsked | UsageReported | TurnEnded
