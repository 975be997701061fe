"""What the loopback platform servers share: the same verbs for people, and the same record of what they see."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto

from hub.api import Clock
from tests.kit.waiting import until


@dataclass(frozen=True)
class Said:
    """A person's message, and the chat and thread in which its answer belongs."""

    id: str
    chat: str
    thread: str | None


@dataclass
class Shown:
    """A message of the bot's, as a reader sees it now: with the markup interpreted."""

    id: str
    chat: str
    thread: str | None
    text: str = ""
    links: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """The content of each code block."""
    buttons: dict[str, str] = field(default_factory=dict)
    """Label to token."""
    file: tuple[str, bytes] | None = None
    reply_to: str | None = None
    history: list[str] = field(default_factory=list)
    """Each text that it has had, the present one included."""


class Fault(Enum):
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    LOST_ANSWER = auto()
    """The call takes effect, and the connection drops before the answer."""


@dataclass
class Hold:
    """A post that the platform takes, and does not answer until released."""

    taken: asyncio.Event = field(default_factory=asyncio.Event)
    release: asyncio.Event = field(default_factory=asyncio.Event)


class FakePlatform(ABC):
    """A strict server. Use it with `async with`. What is said while no bot listens fares as on the platform."""

    kind: str
    user: str
    colleague: str
    """Allowed, like `user`."""
    stranger: str

    def __init__(self, clock=None, rate_limits=False):
        self.clock = clock or Clock()
        self.rate_limits = rate_limits
        self.shown: list[Shown] = []
        self.pings: list[str] = []
        """Everyone whom a send or an edit has notified."""
        self.violations: list[str] = []
        """Calls refused as malformed or too long. A correct adapter leaves none."""
        self.rate_errors = 0
        self.faults: deque[Fault] = deque()
        """Each befalls one coming send, edit or upload."""
        self.holds: deque[Hold] = deque()
        self.token_valid = True

    @abstractmethod
    async def __aenter__(self): ...

    @abstractmethod
    async def __aexit__(self, *error): ...

    @abstractmethod
    def settings(self) -> dict:
        """The channel's table in config.toml, with every URL on loopback."""

    @property
    @abstractmethod
    def listening(self) -> bool:
        """Whether a bot is connected or polling."""

    @abstractmethod
    async def direct(self, text, user=None) -> Said:
        """Writes in that person's direct chat with the bot."""

    @abstractmethod
    async def mention(self, text, user=None, room=0) -> Said:
        """Mentions the bot in a shared chat, so that the answer belongs in a new thread or topic."""

    @abstractmethod
    async def chatter(self, text, user=None, room=0) -> Said:
        """As `mention`, with no mention."""

    @abstractmethod
    async def follow_up(self, said, text, user=None, to=None, as_bot=False) -> Said:
        """Writes where `said` is answered, with no mention of the bot. `to` opens with a mention of that person."""

    @abstractmethod
    async def click(self, shown, label, user=None):
        """Presses a button."""

    @abstractmethod
    async def drop_connections(self):
        """Cuts the bot's sockets and polls."""

    def hold_next_post(self):
        self.holds.append(hold := Hold())
        return hold

    def remove(self, shown):
        """A moderator deletes the bot's message."""
        self.shown.remove(shown)

    def replies(self, said):
        return [shown for shown in self.shown if (shown.chat, shown.thread) == (said.chat, said.thread)]

    async def wait_for(self, said, text, timeout=60):
        """The first message, where `said` is answered, that holds the text."""
        return await until(
            lambda: next((shown for shown in self.replies(said) if text in shown.text), None),
            timeout,
            lambda: f"Waited for {text!r} at {said}. Shown: {[(s.chat, s.thread, s.text[:300]) for s in self.shown]}",
        )
