"""The hub's record of each checkout, kept in step with the runner."""

import asyncio
import logging
from datetime import timedelta
from weakref import WeakValueDictionary

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.redaction import Redactor
from hub.core.turns import UNFINISHED
from hub.runners.checkouts import Checkout, Snapshot, SyncResult
from hub.runners.protocol import Runner
from hub.settings.schema import Settings
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.timekeeping import Timekeeper

log = logging.getLogger(__name__)

_SWEEP_EVERY = 3600


def as_checkout(row: CheckoutRow) -> Checkout:
    return Checkout(row.id, row.workspace, row.start, row.base_commit, row.foreign, row.scratch)


class Checkouts:
    def __init__(
        self, runner: Runner, settings: Settings, redactor: Redactor, clock: Clock, timekeeper: Timekeeper
    ) -> None:
        self._runner, self._settings, self._redactor, self._clock = runner, settings, redactor, clock
        self._timekeeper = timekeeper
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def lock(self, checkout_id: str) -> asyncio.Lock:
        """Held by whatever changes the checkout: a turn, or the clean-up."""
        return self._locks.setdefault(checkout_id, asyncio.Lock())

    async def prepare(self, row: CheckoutRow) -> tuple[str, ...]:
        """Returns sentences for the thread."""
        if row.workspace not in self._settings.workspaces:
            raise NightdeskError(
                f"The workspace `{row.workspace}` is no longer in the settings. Choose another with `!workspace`."
            )
        prepared = await self._runner.prepare(as_checkout(row))
        if prepared.secrets:
            self._redactor.add(prepared.secrets)
        await _change(row, base_commit=prepared.base_commit, branch=prepared.branch, retired=False)
        return prepared.notes

    async def save(self, row: CheckoutRow, commit_message: str | None = None) -> Snapshot | None:
        if snapshot := await self._runner.save(as_checkout(row), commit_message):
            await _change(row, commit=snapshot.commit, tree=snapshot.tree)
        return snapshot

    async def sync(self, row: CheckoutRow, commit: str | None = None) -> SyncResult:
        result = await self._runner.sync(as_checkout(row), commit)
        await _change(row, base_commit=result.base_commit)
        return result

    async def keep_sweeping(self) -> None:
        every = min(_SWEEP_EVERY, *(workspace.keep_idle for workspace in self._settings.workspaces.values()))
        while True:
            await self._clock.sleep(min(every, 60))
            try:
                await self.sweep()
            except Exception:
                log.exception("The clean-up of idle checkouts failed.")
            await self._clock.sleep(max(0, every - 60))

    async def sweep(self) -> None:
        if self._timekeeper.is_in_doubt:
            return
        for name, workspace in self._settings.workspaces.items():
            idle_since = self._clock.now() - timedelta(seconds=workspace.keep_idle)
            old = CheckoutRow.filter(workspace=name, retired=False, sessions__active_at__lt=idle_since).distinct()
            for row in await old:
                if not self.lock(row.id).locked() and not await Session.exists(checkout=row, active_at__gte=idle_since):
                    await self.retire(row)

    async def retire(self, row: CheckoutRow) -> None:
        """Frees the disk unless that would lose work. A later turn brings the checkout back."""
        async with self.lock(row.id):
            if await Turn.exists(session__checkout_id=row.id, status__in=UNFINISHED):
                return
            await row.refresh_from_db()
            for session in await Session.filter(checkout=row):
                await self._runner.close_session(session.id, forget=True)
            await Session.filter(checkout=row).update(agent_session=None)
            try:
                retirement = await self._runner.retire(as_checkout(row))
            except NightdeskError as error:
                log.warning("The idle checkout %s is kept: %s", row.id, error)
                return
            await _change(row, retired=retirement.removed)
            if not retirement.removed:
                log.debug("The idle checkout %s is kept: %s", row.id, retirement.reason)


async def _change(row: CheckoutRow, **values: object) -> None:
    if changed := {name: value for name, value in values.items() if getattr(row, name) != value}:
        await row.update_from_dict(changed).save(update_fields=changed)
