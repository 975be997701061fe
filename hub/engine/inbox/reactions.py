"""A reaction on each request shows that it was received, is being worked on, or is done."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from hub.core.abilities import Mark, Reacts
from hub.core.address import Address
from hub.core.channel import Action, RateLimited
from hub.core.clock import Clock
from hub.core.events import TurnFinished, TurnStarted
from hub.core.lanes import Lanes
from hub.core.turns import UNFINISHED, TurnStatus
from hub.engine.outbox.connection import ChannelConnection
from hub.engine.outbox.outbox import progress_delay
from hub.store.models import InboxRow, Turn

log = logging.getLogger(__name__)

_FINAL_MARKS = (Mark.DONE, Mark.NOT_DONE)
_TRIES = 3
_MOST_COUNTED = 60
"""The delay of a mark grows with the number of open requests, up to this many."""


@dataclass
class _Request:
    address: Address
    message_id: str
    wanted: Mark = Mark.RECEIVED
    shown: Mark | None = None
    failures: int = 0


class Reactions:
    """Puts those reactions on requests. They are optional, so an outdated one is skipped and a failed one dropped."""

    def __init__(self, links: Mapping[str, ChannelConnection], clock: Clock) -> None:
        self._links = links
        self._lanes = Lanes("reaction", self._show, clock)
        self._requests: dict[int, _Request] = {}

    async def start(self) -> None:
        """Goes on following the turns that were unfinished when the hub stopped."""
        turns = {turn.key: turn for turn in await Turn.filter(status__in=UNFINISHED).only("id", "key", "attempt")}
        if not turns:
            return
        for row in await InboxRow.filter(key__in=list(turns)):
            if row.message_id and row.address.channel in self._links:
                turn = turns[row.key]
                shown = Mark.WORKING if turn.attempt else Mark.RECEIVED
                self._requests[turn.id] = _Request(row.address, row.message_id, shown, shown)

    async def close(self) -> None:
        await self._lanes.close()

    def follow(self, turn_id: int, row: InboxRow) -> None:
        """Marks the message as received, and keeps its mark in step with the turn."""
        if row.message_id:
            self._requests[turn_id] = _Request(row.address, row.message_id)
            self._want(turn_id, Mark.RECEIVED)

    def on_turn_started(self, event: TurnStarted) -> None:
        self._want(event.turn, Mark.WORKING)

    def on_turn_finished(self, event: TurnFinished) -> None:
        self._want(event.turn, Mark.DONE if event.status is TurnStatus.COMPLETED else Mark.NOT_DONE)

    def _want(self, turn_id: int, mark: Mark) -> None:
        if request := self._requests.get(turn_id):
            request.wanted = mark
            self._lanes.wake_later(turn_id, progress_delay(min(len(self._requests), _MOST_COUNTED)))

    async def _show(self, turn_id: int) -> None:
        request = self._requests.get(turn_id)
        if not request or request.wanted is request.shown:
            return
        link = self._links[request.address.channel]
        channel = await link.channel()
        if not isinstance(channel, Reacts):
            del self._requests[turn_id]
            return
        paces = channel.paces(request.address, Action.REACT)
        await link.pacer.take(paces)
        mark = request.wanted
        try:
            await channel.react(request.address, request.message_id, mark, request.shown)
            request.shown = mark
        except Exception as error:
            log.debug("A reaction in %s is not shown: %s", request.address, error)
            request.failures += 1
            if isinstance(error, RateLimited) and request.failures < _TRIES:
                link.pacer.pause(paces, error.seconds)
                self._lanes.wake(turn_id)
                return
        if mark in _FINAL_MARKS:
            del self._requests[turn_id]
