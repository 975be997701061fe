"""A turn while it runs, and the points at which features plug into it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from hub.core.questions import QuestionAnswer
from hub.engine.turns.message import TurnMessage
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.slots import Slot
from hub.execution.runner.checkouts import Snapshot
from hub.execution.runner.turns import PermissionAnswer, PermissionAsked, QuestionAsked, ToolServer
from hub.store.models import Session, Turn

PROMPT = "prompt"
"""The kind of an ordinary turn."""
UNDO = "undo"
LATE = "late"
"""The kind of a turn for what an agent does by itself, with no prompt open."""


@dataclass(eq=False)
class TurnRun:
    turn: Turn
    """With its session, and that session's checkout."""
    message: TurnMessage
    slot: Slot
    sandboxed: bool = False
    snapshot: Snapshot | None = None
    """The work as saved since the agent last ran."""
    unsaved: bool = False
    save_problem: str | None = None
    """Why the last save failed, if it did."""
    has_saved_before: bool = False
    """A folder with no branch has been saved as it was before this turn."""
    follows_unseen_edits: bool = False
    """Whether its plain folder had been changed before it began, by work in the background."""
    last_edit_failed: bool = False
    """By the agent's own report of its latest call that edits, moves or deletes a file."""
    interrupted: bool = False
    is_uncounted_recovery: bool = False
    """It was found running, so a crash cut it off, and it has not reached the agent since."""
    stopped_as: Outcome | None = None
    task: asyncio.Task[Outcome] | None = None
    finished: asyncio.Event = field(default_factory=asyncio.Event)
    on_commit: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """Writes that commit together with the turn's result, or not at all."""

    @property
    def session(self) -> Session:
        return self.turn.session

    @property
    def workspace(self) -> str:
        return self.session.checkout.workspace

    def stop(self, outcome: Outcome) -> None:
        """Ends the turn with this outcome. The first call counts."""
        if self.stopped_as is None:
            self.stopped_as = outcome
            if self.task:
                self.task.cancel()

    async def count_recovery(self) -> None:
        if self.is_uncounted_recovery:
            self.is_uncounted_recovery = False
            self.turn.recoveries += 1
            await self.turn.save(update_fields=["recoveries"])

    def interrupt(self) -> None:
        """Gives this attempt up, as its worker is lost. The turn goes on as it does after a crash of the hub."""
        self.interrupted = True
        if self.task and self.stopped_as is None:
            self.task.cancel()


@dataclass(frozen=True, slots=True)
class ContextBlock:
    title: str
    body: str


TurnHandler = Callable[[TurnRun], Awaitable[Outcome]]
TurnWrapper = Callable[[TurnRun], AbstractAsyncContextManager[object]]
ContextSource = Callable[[TurnRun, bool], Awaitable[ContextBlock | None]]
"""Its second argument says that the agent's session is fresh, and has seen no earlier block."""


async def _deny(run: TurnRun, asked: PermissionAsked) -> PermissionAnswer:
    return PermissionAnswer.DENY


async def _leave_unanswered(run: TurnRun, asked: QuestionAsked) -> tuple[QuestionAnswer, ...]:
    return ()


async def _refuse(run: TurnRun, question: str, reason: str, rule: str) -> bool:
    return False


@dataclass
class TurnExtensions:
    handlers: dict[str, TurnHandler] = field(default_factory=dict)
    """By the turn's kind."""
    context: list[ContextSource] = field(default_factory=list)
    wrappers: list[TurnWrapper] = field(default_factory=list)
    """Entered when a turn begins, and left at its end."""
    guards: list[Callable[[TurnRun], Awaitable[None]]] = field(default_factory=list)
    """Called before each prompt and after each report of usage. One may stop the turn."""
    reviews: list[TurnHandler] = field(default_factory=list)
    """Judge an ordinary turn that the agent calls done. One may prompt the agent again."""
    before_late_work: list[Callable[[TurnRun], Awaitable[object]]] = field(default_factory=list)
    """Called as a late turn begins. It has no prompt, so a review takes its note of the earlier work here."""
    permit: Callable[[TurnRun, PermissionAsked], Awaitable[PermissionAnswer]] = _deny
    ask: Callable[[TurnRun, QuestionAsked], Awaitable[tuple[QuestionAnswer, ...]]] = _leave_unanswered
    confirm: Callable[[TurnRun, str, str, str], Awaitable[bool]] = _refuse
    """Asks a person whether the hub itself may go on. It takes a question, its reason, and the rule to remember."""
    tools_withheld: list[Callable[[Session], bool]] = field(default_factory=list)
    tools: Callable[[Session], ToolServer | None] = lambda session: None

    def tools_for(self, session: Session) -> ToolServer | None:
        return None if any(withholds(session) for withholds in self.tools_withheld) else self.tools(session)

    async def guard(self, run: TurnRun) -> None:
        for guard in self.guards:
            await guard(run)
        if run.stopped_as:
            # Lets the stop take effect before the caller does any more.
            await asyncio.sleep(0)
