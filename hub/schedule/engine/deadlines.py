"""Each run's one deadline. It may wait for a quarter of its time, and must be awake by half time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.core.clock import Timer
from hub.core.durations import format_duration
from hub.core.tasks import Tasks
from hub.road import Road
from hub.sessions.outcome import failed
from hub.sessions.run import TurnRun
from hub.store.models import Turn

_WAITING, _WAKING, _WORKING = "waiting", "waking", "working"
_SHARES = {
    _WAITING: (0.25, "was still waiting for a free agent"),
    _WAKING: (0.5, "still had no checkout or agent ready"),
    _WORKING: (1, "had not finished"),
}


class Deadlines:
    """Kept in memory, so that a run which a restart cut off is not blamed for the time that the hub was down."""

    def __init__(self, road: Road) -> None:
        self._queue, self._clock = road.queue, road.clock
        self._timers: dict[int, dict[str, Timer]] = {}
        self._stops = Tasks()
        road.plugs.wrappers.append(self._begun)
        road.plugs.context.append(self._prompted)

    def start(self, turn: Turn) -> None:
        seconds = turn.max_seconds or 0

        def timer(stage: str, share: float, state: str) -> Timer:
            times = f"after {format_duration(seconds * share)}, of the {format_duration(seconds)} that it may take"
            outcome = failed(stage, f"Stopped: this scheduled run {state} {times}.")
            return self._clock.call_later(seconds * share, lambda: self._stops.start(self._queue.stop(turn, outcome)))

        self._timers[turn.id] = {stage: timer(stage, *share) for stage, share in _SHARES.items()}

    def awake(self, run: TurnRun) -> None:
        self._pass(run.turn.id, _WAKING)

    def end(self, turn: int) -> None:
        for timer in self._timers.pop(turn, {}).values():
            timer.cancel()

    async def close(self) -> None:
        for turn in list(self._timers):
            self.end(turn)
        await self._stops.close()

    @asynccontextmanager
    async def _begun(self, run: TurnRun) -> AsyncIterator[None]:
        self._pass(run.turn.id, _WAITING)
        yield

    async def _prompted(self, run: TurnRun, fresh: bool) -> None:
        """Context is gathered once the agent is ready for its prompt."""
        self.awake(run)

    def _pass(self, turn: int, stage: str) -> None:
        if turn in self._timers:
            self._timers[turn][stage].cancel()
