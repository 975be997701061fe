"""Begins the passes that are owed when the hub has nothing else to do, and stops them when it has."""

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
    def __init__(self, passes: Passes, recorder: EpisodeRecorder, settings: Settings, clock: Clock) -> None:
        self._settings = settings.memory.consolidation
        self._clock = clock
        self._passes = passes
        self._recorder = recorder
        self._lanes = Lanes("consolidation", self._drain, clock)
        self._quiet_at = 0.0

    async def start(self) -> None:
        # One that a crash cut off is asked anew later, and not while people's interrupted turns are taken up.
        await self._passes.stop_running()
        self._wait_for_quiet()
        self._lanes.wake(_LANE)

    async def close(self) -> None:
        await self._lanes.close()

    def _wait_for_quiet(self) -> None:
        self._quiet_at = self._clock.monotonic() + self._settings.quiet
        self._lanes.wake_later(_LANE, self._settings.quiet)

    def on_turn_finished(self, event: TurnFinished) -> None:
        self._lanes.wake(_LANE) if is_pass(event.address) else self._wait_for_quiet()

    def on_activity(self, event: MessageHandled | TurnStarted) -> Coroutine[Any, Any, None] | None:
        return self._stop_pass_if_busy(event) if self._passes.running and not is_pass(event.address) else None

    async def _stop_pass_if_busy(self, event: MessageHandled | TurnStarted) -> None:
        if isinstance(event, TurnStarted) or await _is_busy():
            await self._passes.stop_running()

    async def _drain(self, key: str) -> None:
        await self._passes.settle()
        if not self._settings.enabled or self._passes.running:
            return
        if (wait := self._quiet_at - self._clock.monotonic()) > 0:
            self._lanes.wake_later(_LANE, wait)
            return
        await self._recorder.catch_up()
        for activity in await BankActivity.filter(digested=False).order_by("at"):
            bank = await Bank.get(id=activity.id)
            if not (owed := {} if bank.retired_at else await self._owed(activity)):
                await BankActivity.filter(id=activity.id, at=activity.at).update(digested=True)
                continue
            kind = min(owed, key=owed.__getitem__)
            due = max(owed[kind], await self._budget_frees_at() or owed[kind])
            if (wait := (due - self._clock.now()).total_seconds()) > 0:
                self._lanes.wake_later(_LANE, wait)
            elif not await _is_busy() and await self._passes.begin(bank, kind):
                # A message may have come while it was being begun.
                if await _is_busy():
                    await self._passes.stop_running()
                return

    async def _owed(self, activity: BankActivity) -> dict[PassKind, datetime]:
        """When each is due. One that failed is owed again only when there is more to read."""
        settings = self._settings
        owed = {}
        new = {kind: episodes_after(activity.id, await read_to(activity.id, kind, or_tried=True)) for kind in PassKind}
        if await new[PassKind.NOTES].filter(ref__startswith=ASKED).count() >= settings.messages:
            owed[PassKind.NOTES] = activity.at
        for kind, idle in ((PassKind.SUMMARY, settings.summary_after), (PassKind.DEEP, settings.deep_after)):
            if await new[kind].exists():
                owed[kind] = activity.at + timedelta(seconds=idle)
        return owed

    async def _budget_frees_at(self) -> datetime | None:
        oldest = await Pass.all().order_by("-id").offset(self._settings.daily_passes - 1).only("id", "at").first()
        return oldest.at + _DAY if oldest else None


async def _is_busy() -> bool:
    return await Turn.filter(status__in=UNFINISHED).exclude(kind=CONSOLIDATE.name).exists()
