"""The time between the signal to stop and the stop."""

import logging
from collections.abc import Awaitable, Callable

from hub.core.durations import format_duration
from hub.engine.engine import Engine
from hub.store.models import OutboxRow
from hub.store.models.messages import Delivery

log = logging.getLogger(__name__)

LAST_DELIVERIES = 4
"""Seconds that answers get to go out, after the turns' own time."""
_LOOK_EVERY = 0.05


async def drain(engine: Engine) -> None:
    """Messages are still stored and commands answered. Whatever is left goes on at the next start."""

    async def turns_run() -> bool:
        return engine.queue.active > 0

    async def answers_wait() -> bool:
        pending = await OutboxRow.filter(state=Delivery.PENDING).only("id", "address")
        return any((link := engine.links.get(row.address.channel)) and link.is_up for row in pending)

    engine.queue.hold()
    seconds = engine.settings.server.drain
    if engine.queue.active:
        log.info("Running turns get %s to finish. Signal again to stop at once.", format_duration(seconds))
    await _wait_while(engine, turns_run, seconds)
    await _wait_while(engine, answers_wait, LAST_DELIVERIES)


async def _wait_while(engine: Engine, condition: Callable[[], Awaitable[bool]], seconds: float) -> None:
    deadline = engine.clock.monotonic() + seconds
    while await condition() and engine.clock.monotonic() < deadline:
        await engine.clock.sleep(_LOOK_EVERY)
