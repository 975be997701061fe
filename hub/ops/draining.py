"""Lets running work finish between the signal to stop and the stop."""

import logging
from collections.abc import Awaitable, Callable, Mapping

from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.engine.outbox.connection import ChannelConnection
from hub.engine.turns.queue import TurnQueue
from hub.settings.schema import ServerSettings
from hub.store.models import OutboxRow
from hub.store.models.messages import Delivery

log = logging.getLogger(__name__)

_DELIVERY_SECONDS = 4
"""How long answers get to go out, after the time that the turns get."""
_POLL_SECONDS = 0.05


class Drainer:
    """Prepares the hub to stop: it starts no more turns, and waits for running turns and unsent answers."""

    def __init__(
        self, queue: TurnQueue, connections: Mapping[str, ChannelConnection], settings: ServerSettings, clock: Clock
    ) -> None:
        self._queue = queue
        self._connections = connections
        self._settings = settings
        self._clock = clock

    async def drain(self) -> None:
        """Messages are still stored and commands answered meanwhile. Unfinished work goes on at the next start."""
        self._queue.hold()
        seconds = self._settings.drain
        if self._queue.active:
            log.info("Running turns get %s to finish. Signal again to stop at once.", format_duration(seconds))
        await self._wait_while(self._has_running_turns, seconds)
        await self._wait_while(self._has_deliverable_answers, _DELIVERY_SECONDS)

    async def _has_running_turns(self) -> bool:
        return self._queue.active > 0

    async def _has_deliverable_answers(self) -> bool:
        pending = await OutboxRow.filter(state=Delivery.PENDING).only("id", "address")
        connected = {name for name, connection in self._connections.items() if connection.is_up}
        return any(row.address.channel in connected for row in pending)

    async def _wait_while(self, condition: Callable[[], Awaitable[bool]], seconds: float) -> None:
        deadline = self._clock.monotonic() + seconds
        while await condition() and self._clock.monotonic() < deadline:
            await self._clock.sleep(_POLL_SECONDS)
