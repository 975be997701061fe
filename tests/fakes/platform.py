"""What the loopback platform servers share: the same verbs for people, and the same record of what they see."""

import asyncio
import mimetypes
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from dataclasses import dataclass, field
from enum import Enum, auto

from hub.api import Clock, Mark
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


def media_type_of(name):
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


class FakePlatform(ABC):
    """A strict server. Use it with `async with`. What is said while no bot listens fares as on the platform.

    Where people can send files, `direct`, `mention` and `follow_up` also take `files=[(name, data)]`.
    """

    kind: str
    user: str
    colleague: str
    """Allowed, like `user`."""
    stranger: str
    emoji: tuple[str, ...] = ()
    """The reaction that stands for each `Mark`, in that order."""
    tells_deletions = True
    """Whether a bot hears of `retract`."""
    credential = "token"
    """The word by which an error names what `token_valid` stands for."""
    hears_chatter = True
    """Whether a bot hears what does not mention it. If not, `follow_up` mentions it."""
    mentions_people = True
    """Whether a bot can tell that a message is for someone else, as `follow_up(to=…)` writes it."""
    has_other_bots = True
    """Whether a bot hears other bots, as `follow_up(as_bot=True)` writes."""
    catches_up = True
    """Whether a bot can still get what was said while it was away, or what it failed to store."""
    deletes = True
    """Whether a bot that can edit can also delete, and learns that a message is gone."""
    formats = True
    """Whether a message can hold code blocks and labelled links."""
    reports_rate_limits = True
    """Whether `Fault.RATE_LIMIT` can happen."""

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
        self.reactions: dict[str, set[str]] = defaultdict(set)
        """The bot's, by the id of the message."""
        self.notices: list[str] = []
        """What the bot has said in answer to a native command or a click, for that person's eyes only."""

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

    async def edit(self, said, text):
        """Its author changes the message. A mention of the bot stays."""
        raise NotImplementedError(f"People cannot edit on {self.kind}.")

    async def retract(self, said):
        """Its author deletes the message."""
        raise NotImplementedError(f"People cannot delete on {self.kind}.")

    async def native(self, text, user=None, said=None) -> Said:
        """Uses the platform's own command, in a shared chat or as near to `said` as the platform allows."""
        raise NotImplementedError(f"{self.kind} has no commands of its own.")

    def mark_of(self, said) -> Mark | None:
        """The later one, while two are shown."""
        marks = [mark for mark, emoji in zip(Mark, self.emoji, strict=False) if emoji in self.reactions[said.id]]
        return marks[-1] if marks else None

    def hold_next_post(self):
        self.holds.append(hold := Hold())
        return hold

    def remove(self, shown):
        """A moderator deletes the bot's message."""
        self.shown.remove(shown)

    def replies(self, said):
        return [shown for shown in self.shown if (shown.chat, shown.thread) == (said.chat, said.thread)]

    def texts(self, said):
        """Telegram cannot be asked whether it took a post, so a placeholder left over there is no answer."""
        return [shown.text for shown in self.replies(said) if (self.kind, shown.text) != ("telegram", "…")]

    async def wait_for(self, said, text, timeout=60):
        """The first message, where `said` is answered, that holds the text."""
        return await until(
            lambda: next((shown for shown in self.replies(said) if text in shown.text), None),
            timeout,
            lambda: f"Waited for {text!r} at {said}. Shown: {[(s.chat, s.thread, s.text[:300]) for s in self.shown]}",
        )
