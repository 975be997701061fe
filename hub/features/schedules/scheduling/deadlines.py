"""Stops a scheduled run that takes too long."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hub.core.clock import Clock, Timer
from hub.core.durations import format_duration
from hub.core.tasks import Tasks
from hub.engine.turns.outcome import failed
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.run import TurnRun
from hub.features.schedules.models import JobRun
from hub.store.models import Turn

_WAITING = "waiting"
_WAKING = "waking"
_WORKING = "working"
_STAGES = {
    _WAITING: (0.25, "was still waiting for a free agent"),
    _WAKING: (0.5, "still had no checkout or agent ready"),
    _WORKING: (1, "had not finished"),
}
"""For each stage of a run: the share of its time by which the stage must be over, and what is said if it is not."""
_SAVE_TIMER = "saving"
_SAVES_PER_DEADLINE = 20
"""The time used is stored this many times within a deadline, so a crash gives a run at most that share back."""


@dataclass(frozen=True, slots=True)
class _Countdown:
    run_id: int
    started: float
    """When the run would have begun, by the monotonic clock, if the hub had been up all along."""
    timers: dict[str, Timer]


class Deadlines:
    """This class times each run. A run must begin within a quarter of its time, and be ready to work within half.

    Only time in which the hub is up counts. After a restart, the shares apply to the time that was left.
    """

    def __init__(self, queue: TurnQueue, clock: Clock) -> None:
        self._queue = queue
        self._clock = clock
        self._countdowns: dict[int, _Countdown] = {}
        """By the id of the run's turn."""
        self._tasks = Tasks()

    def start(self, run: JobRun, turn: Turn) -> None:
        allowed = turn.max_seconds or 0
        used = min(run.seconds, allowed)

        def stop_later(stage: str, share: float, problem: str) -> Timer:
            wait = (allowed - used) * share
            times = f"after {format_duration(used + wait)}, of the {format_duration(allowed)} that it may take"
            outcome = failed(stage, f"Stopped: this scheduled run {problem} {times}.")
            return self._clock.call_later(wait, lambda: self._tasks.start(self._queue.stop(turn, outcome)))

        def save_later() -> None:
            countdown.timers[_SAVE_TIMER] = self._clock.call_later(max(allowed / _SAVES_PER_DEADLINE, 1), save)

        def save() -> None:
            self._tasks.start(self._save_time_used(countdown))
            save_later()

        timers = {stage: stop_later(stage, share, problem) for stage, (share, problem) in _STAGES.items()}
        countdown = _Countdown(run.id, self._clock.monotonic() - used, timers)
        self._countdowns[turn.id] = countdown
        save_later()

    @asynccontextmanager
    async def around_turn(self, run: TurnRun) -> AsyncIterator[None]:
        """A turn wrapper. It notes that the run no longer waits for a free agent."""
        self._finish_stage(run.turn.id, _WAITING)
        yield

    async def before_prompt(self, run: TurnRun, fresh: bool) -> None:
        """A source of prompt context that adds none. Context is gathered once the agent is ready for its prompt."""
        self.mark_ready(run)

    def mark_ready(self, run: TurnRun) -> None:
        """Notes that the run has its checkout, and its agent if it needs one."""
        self._finish_stage(run.turn.id, _WAKING)

    def end(self, turn_id: int) -> None:
        if countdown := self._countdowns.pop(turn_id, None):
            for timer in countdown.timers.values():
                timer.cancel()

    async def close(self) -> None:
        unfinished = dict(self._countdowns)
        for turn_id in unfinished:
            self.end(turn_id)
        await self._tasks.close()
        for countdown in unfinished.values():
            await self._save_time_used(countdown)

    async def _save_time_used(self, countdown: _Countdown) -> None:
        await JobRun.filter(id=countdown.run_id).update(seconds=self._clock.monotonic() - countdown.started)

    def _finish_stage(self, turn_id: int, stage: str) -> None:
        if countdown := self._countdowns.get(turn_id):
            countdown.timers[stage].cancel()
