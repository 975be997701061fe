"""Watches a session between its turns, and tells the hub what it must take up."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from hub.core.clock import Clock
from hub.execution.acp.conversation import AgentSession
from hub.execution.acp.turn import AgentTurn
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.files import changed_within
from hub.execution.runner.turns import Notice, NoticeKind

LONGEST_BACKGROUND = 2 * 3600
"""Seconds without a turn for which an agent is kept, past `keep_warm`, while it has work to report on."""
MOST_FILE_NOTICES = 5
"""Between two prompts. A server that writes its log into the folder would otherwise start turns for ever."""
LATE_SILENCE = 2.0
"""Seconds of silence that end a late turn. ACP has no message for its end."""
LATE_SILENCE_IN_A_CALL = 10.0
LONGEST_LATE_TURN = 60.0
"""Seconds, so that a person's message gets through to an agent that never falls silent. The rest is another turn."""
_LATE_PULSE = 0.25
_SHORTEST_PAUSE = 0.3
_LONGEST_PAUSE = 15
_STILL_FOR = 1
"""Seconds without a write, after which a change is taken to be whole."""
_LONGEST_RESTLESSNESS = 60
"""Seconds after which a folder that never stays still is handed over all the same."""


async def end_when_silent(conversation: AgentSession, turn: AgentTurn, clock: Clock) -> None:
    """Ends a late turn once the agent has fallen silent, or is gone."""
    began = clock.monotonic()
    last_waited = 0.0
    while not await clock.wait(turn.events.ended, _LATE_PULSE):
        if turn.stopping:
            continue
        now = clock.monotonic()
        is_at_work = turn.has_open_request or conversation.background.is_working
        if is_at_work and not conversation.is_attached:
            turn.fail(RunnerError(Failure.AGENT_DIED, "The agent ended before it had finished. Ask it to go on."))
        elif turn.has_open_request:
            began = now
            last_waited = now
        elif not is_at_work:
            silence = LATE_SILENCE_IN_A_CALL if turn.has_open_call else LATE_SILENCE
            if now - max(conversation.active_at, last_waited) >= silence or now - began >= LONGEST_LATE_TURN:
                turn.finish({}, conversation.agent.diagnosis)


class Notices:
    """What the hub has yet to hear, and the late turns that it has yet to follow."""

    def __init__(self) -> None:
        self._notices: asyncio.Queue[Notice] = asyncio.Queue()
        self._waiting: dict[str, deque[tuple[AgentSession, AgentTurn]]] = {}

    async def next(self) -> Notice:
        return await self._notices.get()

    def post(self, session: str, kind: NoticeKind, tasks: tuple[str, ...] = (), cause: str = "") -> None:
        self._notices.put_nowait(Notice(uuid.uuid4().hex, session, kind, tasks, cause))

    def add_turn(self, session: str, conversation: AgentSession, turn: AgentTurn) -> None:
        """The turn is kept here, so that it outlasts an agent that ends before the hub comes for it."""
        self._waiting.setdefault(session, deque()).append((conversation, turn))
        self.post(session, NoticeKind.ACTIVITY)

    def first_turn(self, session: str) -> tuple[AgentSession, AgentTurn] | None:
        waiting = self._waiting.get(session)
        return waiting[0] if waiting else None

    def remove_turn(self, session: str, turn: AgentTurn) -> None:
        """A late turn or a prompt has taken it over."""
        others = deque(each for each in self._waiting.pop(session, ()) if each[1] is not turn)
        if others:
            self._waiting[session] = others
            self.post(session, NoticeKind.ACTIVITY)


class SessionWatch:
    """Follows one conversation's background work, and the files that change while the agent says nothing."""

    def __init__(
        self, session: str, conversation: AgentSession, folder: Path, is_shared: bool, notices: Notices, clock: Clock
    ) -> None:
        self.conversation = conversation
        self._session = session
        self._folder = folder
        self._is_shared = is_shared
        self._notices = notices
        self._clock = clock
        self._idle_since = clock.monotonic()
        self._handed_over_at = time.time()
        """By the clock that stamps files."""
        self._changing_since: float | None = None
        self._file_notices = 0
        self._pending: tuple[str, ...] = ()
        self._must_count_processes = False
        self._may_have_written = False
        """Whether background work has run since the folder was last found unchanged."""
        self._interrupted = asyncio.Event()
        self._is_finished = False

    @property
    def expects_a_report(self) -> bool:
        """Whether the agent should be kept past `keep_warm`."""
        conversation = self.conversation
        has_work = conversation.has_open_turn or conversation.background.is_working or conversation.background.announced
        return bool(has_work) and conversation.usable and self._idle_for < LONGEST_BACKGROUND

    def note_turn_end(self, was_late: bool) -> None:
        self._idle_since = self._clock.monotonic()
        self._must_count_processes = True
        if not was_late:
            self._file_notices = 0
        self.note_save()
        self._interrupted.set()

    def note_save(self) -> None:
        self._handed_over_at = time.time()
        self._changing_since = None

    async def run(self) -> None:
        """Returns once the agent has gone."""
        while self.conversation.is_attached and not self._is_finished:
            self._interrupted.clear()
            pause = min(_SHORTEST_PAUSE + self._idle_for / 4, _LONGEST_PAUSE)
            if not await self._clock.wait(self._interrupted, pause) and self.conversation.turn:
                await self._look()
        if not self._is_finished:
            self._is_finished = True
            await self._report_end(await self.conversation.background.pending(), "The agent ended")

    @asynccontextmanager
    async def ending(self, cause: str) -> AsyncIterator[None]:
        """The block ends the agent. The hub then hears of the work that ended with it."""
        was_finished = self._is_finished
        self._is_finished = True
        self._interrupted.set()
        lost = await self.conversation.background.pending()
        cause = cause if self.conversation.usable else "The agent ended"
        yield
        if not was_finished:
            await self._report_end(lost, cause)

    async def _report_end(self, lost: tuple[str, ...], cause: str) -> None:
        if not self.conversation.turn:
            return
        self._may_have_written |= bool(lost)
        if lost:
            self._notices.post(self._session, NoticeKind.LOST, lost, cause)
        elif self._pending:
            self._notices.post(self._session, NoticeKind.BACKGROUND)
        if not self.conversation.has_open_turn and await self._has_changed():
            self._notices.post(self._session, NoticeKind.FILES)

    @property
    def _idle_for(self) -> float:
        return self._clock.monotonic() - self._idle_since

    async def _look(self) -> None:
        if self._pending or (self._must_count_processes and not self.conversation.has_open_turn):
            await self._look_at_background()
        if self.conversation.has_open_turn or self._file_notices >= MOST_FILE_NOTICES:
            return
        if not await self._has_changed():
            self._may_have_written = bool(self._pending)
        elif await self._has_settled() and not self.conversation.has_open_turn and not self._is_finished:
            self._file_notices += 1
            self.note_save()
            self._notices.post(self._session, NoticeKind.FILES)

    async def _look_at_background(self) -> None:
        self._must_count_processes = False
        pending = await self.conversation.background.pending()
        if pending == self._pending or self._is_finished:
            return
        self._pending = pending
        self._may_have_written = True
        self._notices.post(self._session, NoticeKind.BACKGROUND, pending)
        if not pending:
            # What the work has left behind is saved, however often it was saved on the way.
            self._file_notices = min(self._file_notices, MOST_FILE_NOTICES - 1)

    async def _has_changed(self) -> bool:
        """In a folder that people and other sessions write to, a change is the agent's only while it has work there."""
        if self._is_shared and not self._may_have_written:
            return False
        since = self._handed_over_at
        changed = await asyncio.to_thread(_changed_since, self._folder, since)
        return changed and since == self._handed_over_at

    async def _has_settled(self) -> bool:
        now = self._clock.monotonic()
        if self._changing_since is None:
            self._changing_since = now
        if now - self._changing_since >= _LONGEST_RESTLESSNESS:
            return True
        return not await asyncio.to_thread(_changed_since, self._folder, time.time() - _STILL_FOR)


def _changed_since(folder: Path, moment: float) -> bool:
    try:
        return changed_within(folder, time.time() - moment)
    except OSError:
        return False
