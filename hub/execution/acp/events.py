"""A turn's numbered events, kept until the hub has taken them."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from hub.execution.runner.turns import PermissionAsked, QuestionAsked, TextSaid, ToolUsed, TurnEnded, TurnEvent

UNREAD_LIMIT = 64 * 2**20
"""Characters."""
_EVENT_WEIGHT = 256
_JOINED_TEXT = 2**16


class EventLog:
    def __init__(self) -> None:
        self._events: deque[TurnEvent] = deque()
        self._weight = 0
        self._last = 0
        self._handed_out = 0
        self._grown = asyncio.Event()
        self.ended = asyncio.Event()

    @property
    def overflowing(self) -> bool:
        return self._weight > UNREAD_LIMIT

    def add(self, numbered: Callable[[int], TurnEvent]) -> None:
        """Nothing follows the end. Text joins the text before it, unless the hub has seen that."""
        if self.ended.is_set():
            return
        event = numbered(self._last + 1)
        previous = self._events[-1] if self._last > self._handed_out and self._events else None
        if isinstance(event, TextSaid) and isinstance(previous, TextSaid) and len(previous.text) < _JOINED_TEXT:
            self._events[-1] = replace(previous, text=previous.text + event.text)
            self._weight += len(event.text)
            return
        self._last += 1
        self._events.append(event)
        self._weight += _weigh(event)
        self._grown.set()
        if isinstance(event, TurnEnded):
            self.ended.set()

    async def after(self, number: int) -> tuple[TurnEvent, ...]:
        """Past the end it gives the end again, so that no reader waits for ever."""
        while self._events and self._events[0].number <= number and not isinstance(self._events[0], TurnEnded):
            self._weight -= _weigh(self._events.popleft())
        while self._last <= number and not self.ended.is_set():
            self._grown.clear()
            await self._grown.wait()
        self._handed_out = self._last
        return tuple(self._events)


def _weigh(event: TurnEvent) -> int:
    if isinstance(event, QuestionAsked):
        return _EVENT_WEIGHT + len(repr(event))
    if isinstance(event, ToolUsed | PermissionAsked):
        return _EVENT_WEIGHT + len(event.call.title) + len(event.call.arguments) + len(event.call.diff or "")
    return _EVENT_WEIGHT + (len(event.text) if isinstance(event, TextSaid) else 0)
