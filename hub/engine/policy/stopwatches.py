"""Each turn's own time, which stands still while it waits for a person or for a free agent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hub.core.clock import Clock, Timer
from hub.engine.turns.run import TurnRun

Alarm = tuple[float, Callable[[], object]]
"""The turn's seconds at which to call the function."""


@dataclass
class _Stopwatch:
    alarms: Sequence[Alarm]
    elapsed: float = 0
    since: float = 0
    pauses: int = 0
    timers: list[Timer] = field(default_factory=list)


class Stopwatches:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._watches: dict[TurnRun, _Stopwatch] = {}

    @contextmanager
    def running(self, run: TurnRun, alarms: Sequence[Alarm]) -> Iterator[None]:
        self._go(self._watches.setdefault(run, _Stopwatch(alarms)))
        run.slot.pause_time_budget = lambda: self.paused(run)
        try:
            yield
        finally:
            self._halt(self._watches.pop(run))

    @contextmanager
    def paused(self, run: TurnRun) -> Iterator[None]:
        watch = self._watches.get(run) or _Stopwatch(())
        if not watch.pauses:
            self._halt(watch)
        watch.pauses += 1
        try:
            yield
        finally:
            watch.pauses -= 1
            if not watch.pauses and run in self._watches:
                self._go(watch)

    def _go(self, watch: _Stopwatch) -> None:
        watch.since = self._clock.monotonic()
        watch.timers = [self._clock.call_later(max(0, at - watch.elapsed), ring) for at, ring in watch.alarms]

    def _halt(self, watch: _Stopwatch) -> None:
        watch.elapsed += self._clock.monotonic() - watch.since
        for timer in watch.timers:
            timer.cancel()
