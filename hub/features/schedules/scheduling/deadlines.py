"""Each run's one deadline. It may wait for a quarter of its time, and must be awake by half time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hub.core.clock import Timer
from hub.core.durations import format_duration
from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.engine.turns.outcome import failed
from hub.engine.turns.run import TurnRun
from hub.features.schedules.models import JobRun
from hub.store.models import Turn

_WAITING = "waiting"
_WAKING = "waking"
_WORKING = "working"
_SHARES = {
    _WAITING: (0.25, "was still waiting for a free agent"),
    _WAKING: (0.5, "still had no checkout or agent ready"),
    _WORKING: (1, "had not finished"),
}
_SAVING = "saving"
_SAVES = 20
"""The time used is stored this often within a deadline, so a crash gives a run at most that share back."""


@dataclass(frozen=True, slots=True)
class _Countdown:
    run: int
    origin: float
    """When the run would have begun, by the monotonic clock, had the hub been up all along."""
    timers: dict[str, Timer]


class Deadlines:
    """Only time in which the hub is up counts. After a restart a run has what was left, and its shares are of that."""

    def __init__(self, engine: Engine) -> None:
        self._queue = engine.queue
        self._clock = engine.clock
        self._countdowns: dict[int, _Countdown] = {}
        self._tasks = Tasks()
        engine.turn_extensions.wrappers.append(self._begun)
        engine.turn_extensions.context.append(self._prompted)

    def start(self, run: JobRun, turn: Turn) -> None:
        whole = turn.max_seconds or 0
        used = min(run.seconds, whole)

        def timer(stage: str, share: float, state: str) -> Timer:
            wait = (whole - used) * share
            times = f"after {format_duration(used + wait)}, of the {format_duration(whole)} that it may take"
            outcome = failed(stage, f"Stopped: this scheduled run {state} {times}.")
            return self._clock.call_later(wait, lambda: self._tasks.start(self._queue.stop(turn, outcome)))

        def save_later() -> None:
            countdown.timers[_SAVING] = self._clock.call_later(max(whole / _SAVES, 1), save)

        def save() -> None:
            self._tasks.start(self._save(countdown))
            save_later()

        timers = {stage: timer(stage, *share) for stage, share in _SHARES.items()}
        countdown = self._countdowns[turn.id] = _Countdown(run.id, self._clock.monotonic() - used, timers)
        save_later()

    def awake(self, run: TurnRun) -> None:
        self._pass(run.turn.id, _WAKING)

    def end(self, turn: int) -> None:
        if countdown := self._countdowns.pop(turn, None):
            for timer in countdown.timers.values():
                timer.cancel()

    async def close(self) -> None:
        unfinished = dict(self._countdowns)
        for turn in unfinished:
            self.end(turn)
        await self._tasks.close()
        for countdown in unfinished.values():
            await self._save(countdown)

    async def _save(self, countdown: _Countdown) -> None:
        await JobRun.filter(id=countdown.run).update(seconds=self._clock.monotonic() - countdown.origin)

    @asynccontextmanager
    async def _begun(self, run: TurnRun) -> AsyncIterator[None]:
        self._pass(run.turn.id, _WAITING)
        yield

    async def _prompted(self, run: TurnRun, fresh: bool) -> None:
        """Context is gathered once the agent is ready for its prompt."""
        self.awake(run)

    def _pass(self, turn: int, stage: str) -> None:
        if countdown := self._countdowns.get(turn):
            countdown.timers[stage].cancel()
