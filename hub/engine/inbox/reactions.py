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
from hub.engine.outbox.links import ChannelConnection
from hub.engine.outbox.outbox import progress_delay
from hub.store.models import InboxRow, Turn

log = logging.getLogger(__name__)

_LAST = (Mark.DONE, Mark.NOT_DONE)
_TRIES = 3
_CROWD = 60
"""Requests beyond these delay a mark no further."""


@dataclass
class _Request:
    address: Address
    message_id: str
    wanted: Mark = Mark.RECEIVED
    shown: Mark | None = None
    failures: int = 0


class Reactions:
    """They are a courtesy: a mark that is out of date before its turn comes is skipped, and a failure is dropped."""

    def __init__(self, links: Mapping[str, ChannelConnection], clock: Clock) -> None:
        self._links = links
        self._lanes = Lanes("reaction", self._show, clock)
        self._requests: dict[int, _Request] = {}

    async def start(self) -> None:
        turns = {turn.key: turn for turn in await Turn.filter(status__in=UNFINISHED).only("id", "key", "attempt")}
        for row in await InboxRow.filter(key__in=list(turns)) if turns else ():
            if row.message_id and row.address.channel in self._links:
                shown = Mark.WORKING if turns[row.key].attempt else Mark.RECEIVED
                self._requests[turns[row.key].id] = _Request(row.address, row.message_id, shown, shown)

    async def close(self) -> None:
        await self._lanes.close()

    def follow(self, turn_id: int, row: InboxRow) -> None:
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
            self._lanes.wake_later(turn_id, progress_delay(min(len(self._requests), _CROWD)))

    async def _show(self, turn_id: int) -> None:
        if not (request := self._requests.get(turn_id)) or request.wanted is request.shown:
            return
        link = self._links[request.address.channel]
        if not isinstance(channel := await link.channel(), Reacts):
            del self._requests[turn_id]
            return
        await link.pacer.take(paces := (await link.channel()).paces(request.address, Action.REACT))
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
        if mark in _LAST:
            del self._requests[turn_id]
