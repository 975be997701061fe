"""Begins the passes that are due when the hub is idle, and stops a pass when other work arrives."""

from collections.abc import Coroutine
from datetime import datetime, timedelta
from typing import Any

from hub.core.clock import Clock
from hub.core.events import MessageHandled, TurnFinished, TurnStarted
from hub.core.lanes import Lanes
from hub.core.turns import UNFINISHED
from hub.features.memory.consolidation.inputs import episodes_after, read_to
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.consolidation.turns import CONSOLIDATE, is_pass
from hub.features.memory.episodes import ASKED, EpisodeRecorder
from hub.features.memory.models import BankActivity, Pass, PassKind
from hub.features.memory.search.models import Bank
from hub.settings.schema import Settings
from hub.store.models import Turn

_LANE = "memory"
_DAY = timedelta(days=1)


class PassScheduler:
    """Decides when each bank gets a pass, within the daily limit."""

    def __init__(self, passes: Passes, recorder: EpisodeRecorder, settings: Settings, clock: Clock) -> None:
        self._settings = settings.memory.consolidation
        self._clock = clock
        self._passes = passes
        self._recorder = recorder
        self._lanes = Lanes("consolidation", self._begin_due_pass, clock)
        self._quiet_at = 0.0

    async def start(self) -> None:
        # A pass that a crash interrupted is run again later, so that it does not delay people's interrupted turns.
        await self._passes.stop_running()
        self._wait_for_quiet()
        self._lanes.wake(_LANE)

    async def close(self) -> None:
        await self._lanes.close()

    def _wait_for_quiet(self) -> None:
        self._quiet_at = self._clock.monotonic() + self._settings.quiet
        self._lanes.wake_later(_LANE, self._settings.quiet)

    def on_turn_finished(self, event: TurnFinished) -> None:
        if is_pass(event.address):
            self._lanes.wake(_LANE)
        else:
            self._wait_for_quiet()

    def on_activity(self, event: MessageHandled | TurnStarted) -> Coroutine[Any, Any, None] | None:
        """Stops a running pass if other work has arrived. It is not async, so that most events cost no task."""
        if self._passes.running and not is_pass(event.address):
            return self._stop_pass_if_busy(event)
        return None

    async def _stop_pass_if_busy(self, event: MessageHandled | TurnStarted) -> None:
        if isinstance(event, TurnStarted) or await _is_busy():
            await self._passes.stop_running()

    async def _begin_due_pass(self, lane: str) -> None:
        """Begins the first pass that is due, or sets a timer for when one will be."""
        await self._passes.settle()
        if not self._settings.enabled or self._passes.running:
            return
        wait = self._quiet_at - self._clock.monotonic()
        if wait > 0:
            self._lanes.wake_later(_LANE, wait)
            return
        await self._recorder.catch_up()
        for activity in await BankActivity.filter(digested=False).order_by("at"):
            bank = await Bank.get(id=activity.id)
            due_times = {} if bank.retired_at else await self._due_times(activity)
            if not due_times:
                await BankActivity.filter(id=activity.id, at=activity.at).update(digested=True)
                continue
            kind, due = min(due_times.items(), key=lambda item: item[1])
            if allowed_at := await self._limit_allows_at():
                due = max(due, allowed_at)
            wait = (due - self._clock.now()).total_seconds()
            if wait > 0:
                self._lanes.wake_later(_LANE, wait)
            elif not await _is_busy() and await self._passes.begin(bank, kind):
                # A message may have arrived while the pass was being set up.
                if await _is_busy():
                    await self._passes.stop_running()
                return

    async def _due_times(self, activity: BankActivity) -> dict[PassKind, datetime]:
        """Returns when each needed pass is due. One that failed is needed again only when there is more to read."""
        settings = self._settings
        due = {}
        new = {
            kind: episodes_after(activity.id, await read_to(activity.id, kind, include_failed=True))
            for kind in PassKind
        }
        if await new[PassKind.NOTES].filter(ref__startswith=ASKED).count() >= settings.messages:
            due[PassKind.NOTES] = activity.at
        for kind, idle in ((PassKind.SUMMARY, settings.summary_after), (PassKind.DEEP, settings.deep_after)):
            if await new[kind].exists():
                due[kind] = activity.at + timedelta(seconds=idle)
        return due

    async def _limit_allows_at(self) -> datetime | None:
        """Returns when the daily limit next allows a pass, or None if fewer passes than that have ever run."""
        oldest = await Pass.all().order_by("-id").offset(self._settings.daily_passes - 1).only("id", "at").first()
        return oldest.at + _DAY if oldest else None


async def _is_busy() -> bool:
    return await Turn.filter(status__in=UNFINISHED).exclude(kind=CONSOLIDATE.name).exists()
