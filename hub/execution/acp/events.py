"""A turn's numbered events, kept until the hub has taken them."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from hub.execution.runner.turns import PermissionAsked, QuestionAsked, TextSaid, ToolUsed, TurnEnded, TurnEvent

UNREAD_LIMIT = 64 * 2**20
"""The most characters of events that may wait for the hub to read them."""
_EVENT_OVERHEAD = 256
_JOINED_TEXT = 2**16


class EventLog:
    """Numbers a turn's events, and keeps them until the hub has read them."""

    def __init__(self) -> None:
        self._events: deque[TurnEvent] = deque()
        self._unread_size = 0
        self._last = 0
        self._last_read = 0
        self._event_added = asyncio.Event()
        self.ended = asyncio.Event()

    @property
    def overflowing(self) -> bool:
        return self._unread_size > UNREAD_LIMIT

    def add(self, numbered: Callable[[int], TurnEvent]) -> None:
        """Adds the event that `numbered` builds from the next number, unless the turn has ended.

        Text is joined to the text before it, unless the hub has already read that.
        """
        if self.ended.is_set():
            return
        event = numbered(self._last + 1)
        previous = self._events[-1] if self._last > self._last_read and self._events else None
        if isinstance(event, TextSaid) and isinstance(previous, TextSaid) and len(previous.text) < _JOINED_TEXT:
            self._events[-1] = replace(previous, text=previous.text + event.text)
            self._unread_size += len(event.text)
            return
        self._last += 1
        self._events.append(event)
        self._unread_size += _size_of(event)
        self._event_added.set()
        if isinstance(event, TurnEnded):
            self.ended.set()

    async def after(self, number: int) -> tuple[TurnEvent, ...]:
        """Waits for the events after that number.

        Past the end it returns the end again, so no reader waits for ever.
        """
        while self._events and self._events[0].number <= number and not isinstance(self._events[0], TurnEnded):
            self._unread_size -= _size_of(self._events.popleft())
        while self._last <= number and not self.ended.is_set():
            self._event_added.clear()
            await self._event_added.wait()
        self._last_read = self._last
        return tuple(self._events)


def _size_of(event: TurnEvent) -> int:
    if isinstance(event, QuestionAsked):
        return _EVENT_OVERHEAD + len(repr(event))
    if isinstance(event, ToolUsed | PermissionAsked):
        return _EVENT_OVERHEAD + len(event.call.title) + len(event.call.arguments) + len(event.call.diff or "")
    return _EVENT_OVERHEAD + (len(event.text) if isinstance(event, TextSaid) else 0)
