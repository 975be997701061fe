"""Each turn's own time, which stands still while it waits for a person or for a free agent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hub.core.clock import Clock, Timer
from hub.engine.turns.run import TurnRun

Alarm = tuple[float, Callable[[], object]]
"""A number of seconds on the turn's stopwatch, and the function to call then."""


@dataclass
class _Stopwatch:
    alarms: Sequence[Alarm]
    elapsed: float = 0
    since: float = 0
    pauses: int = 0
    timers: list[Timer] = field(default_factory=list)


class Stopwatches:
    """Measures each turn's working time, and calls its alarms."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._watches: dict[TurnRun, _Stopwatch] = {}

    @contextmanager
    def running(self, run: TurnRun, alarms: Sequence[Alarm]) -> Iterator[None]:
        self._start(self._watches.setdefault(run, _Stopwatch(alarms)))
        run.slot.pause_time_budget = lambda: self.paused(run)
        try:
            yield
        finally:
            self._stop(self._watches.pop(run))

    @contextmanager
    def paused(self, run: TurnRun) -> Iterator[None]:
        """Stops the turn's stopwatch for the block. Pauses may overlap, and it runs again after the last."""
        watch = self._watches.get(run) or _Stopwatch(())
        if not watch.pauses:
            self._stop(watch)
        watch.pauses += 1
        try:
            yield
        finally:
            watch.pauses -= 1
            if not watch.pauses and run in self._watches:
                self._start(watch)

    def _start(self, watch: _Stopwatch) -> None:
        watch.since = self._clock.monotonic()
        watch.timers = [self._clock.call_later(max(0, at - watch.elapsed), callback) for at, callback in watch.alarms]

    def _stop(self, watch: _Stopwatch) -> None:
        watch.elapsed += self._clock.monotonic() - watch.since
        for timer in watch.timers:
            timer.cancel()
