"""Watches a session between its turns, for background work and for files that change."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from hub.core.clock import Clock
from hub.execution.acp.conversation import AgentConversation
from hub.execution.acp.late_turns import NoticeQueue
from hub.execution.runner.local.files import changed_within
from hub.execution.runner.turns import NoticeKind

LONGEST_BACKGROUND = 2 * 3600
"""Seconds without a turn for which an agent is kept, past `keep_warm`, while it has work to report on."""
MOST_FILE_NOTICES = 5
"""The most file notices between two prompts. A server that logs into the folder would otherwise never stop them."""

_SHORTEST_PAUSE = 0.3
_LONGEST_PAUSE = 15
_SETTLE_TIME = 1
"""Seconds without a write, after which a change is assumed to be complete."""
_LONGEST_SETTLE_WAIT = 60
"""Seconds after which a folder that never stops changing is reported anyway."""


class SessionWatcher:
    """Watches one conversation between turns, and posts notices about background work and changed files."""

    def __init__(
        self,
        session: str,
        conversation: AgentConversation,
        folder: Path,
        is_shared: bool,
        notices: NoticeQueue,
        clock: Clock,
    ) -> None:
        self.conversation = conversation
        self._session = session
        self._folder = folder
        self._is_shared = is_shared
        self._notices = notices
        self._clock = clock
        self._idle_since = clock.monotonic()
        self._last_saved_at = time.time()
        """When the files were last saved or reported. It uses the system's clock, as the times of files do."""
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
        self._last_saved_at = time.time()
        self._changing_since = None

    async def run(self) -> None:
        """Polls for changes, less often the longer the agent is idle, until the agent has gone."""
        while self.conversation.is_attached and not self._is_finished:
            self._interrupted.clear()
            pause = min(_SHORTEST_PAUSE + self._idle_for / 4, _LONGEST_PAUSE)
            if not await self._clock.wait(self._interrupted, pause) and self.conversation.turn:
                await self._poll()
        if not self._is_finished:
            self._is_finished = True
            await self._report_end(await self.conversation.background.pending(), "The agent ended")

    @asynccontextmanager
    async def ending(self, cause: str) -> AsyncIterator[None]:
        """Wraps a block that ends the agent, and then tells the hub which background work ended with it."""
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
        if lost:
            self._may_have_written = True
            self._notices.post(self._session, NoticeKind.LOST, lost, cause)
        elif self._pending:
            self._notices.post(self._session, NoticeKind.BACKGROUND)
        if not self.conversation.has_open_turn and await self._has_changed():
            self._notices.post(self._session, NoticeKind.FILES)

    @property
    def _idle_for(self) -> float:
        return self._clock.monotonic() - self._idle_since

    async def _poll(self) -> None:
        if self._pending or (self._must_count_processes and not self.conversation.has_open_turn):
            await self._poll_background()
        if self.conversation.has_open_turn or self._file_notices >= MOST_FILE_NOTICES:
            return
        if not await self._has_changed():
            self._may_have_written = bool(self._pending)
        elif await self._has_settled() and not self.conversation.has_open_turn and not self._is_finished:
            self._file_notices += 1
            self.note_save()
            self._notices.post(self._session, NoticeKind.FILES)

    async def _poll_background(self) -> None:
        self._must_count_processes = False
        pending = await self.conversation.background.pending()
        if pending == self._pending or self._is_finished:
            return
        self._pending = pending
        self._may_have_written = True
        self._notices.post(self._session, NoticeKind.BACKGROUND, pending)
        if not pending:
            # One more notice is allowed, so that the work's final files are saved even if the limit was reached.
            self._file_notices = min(self._file_notices, MOST_FILE_NOTICES - 1)

    async def _has_changed(self) -> bool:
        """Returns whether the agent has changed the folder since it was last saved.

        In a folder that people and other sessions write to, a change counts only while the agent has background work.
        """
        if self._is_shared and not self._may_have_written:
            return False
        since = self._last_saved_at
        changed = await asyncio.to_thread(_changed_since, self._folder, since)
        return changed and since == self._last_saved_at

    async def _has_settled(self) -> bool:
        now = self._clock.monotonic()
        if self._changing_since is None:
            self._changing_since = now
        if now - self._changing_since >= _LONGEST_SETTLE_WAIT:
            return True
        return not await asyncio.to_thread(_changed_since, self._folder, time.time() - _SETTLE_TIME)


def _changed_since(folder: Path, moment: float) -> bool:
    try:
        return changed_within(folder, time.time() - moment)
    except OSError:
        return False
