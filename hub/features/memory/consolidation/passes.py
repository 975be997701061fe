"""Begins a pass as a turn, records how that turn ended, and undoes a pass."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.turns import UNFINISHED, TurnStatus
from hub.engine.http.routing import NotFound
from hub.engine.turns.kinds import TurnData
from hub.engine.turns.outcome import stopped
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.sessions import Sessions
from hub.execution.runner.protocol import Runner
from hub.features.memory.consolidation.findings import undo_findings
from hub.features.memory.consolidation.inputs import episodes_after, read_to
from hub.features.memory.consolidation.turns import CONSOLIDATE, asker_for
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.models import BankActivity, Pass, PassKind, PassStatus
from hub.features.memory.notes.edits import NoteEdit
from hub.features.memory.proposals import Proposals
from hub.features.memory.search.memories import Memories
from hub.features.memory.search.models import Bank
from hub.settings.schema import Settings
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import atomic

_YIELDED = stopped("yielded", "")
"""Its text is empty, because a turn that is stopped before it runs would post that text."""
_OPEN = (PassStatus.RUNNING, PassStatus.WRITING, PassStatus.UNDOING)


class Passes:
    """Manages consolidation passes. At most one runs at a time."""

    def __init__(
        self,
        folders: MemoryFolders,
        memories: Memories,
        proposals: Proposals,
        sessions: Sessions,
        queue: TurnQueue,
        runner: Runner,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._sessions = sessions
        self._queue = queue
        self._runner = runner
        self._settings = settings
        self._clock = clock
        self._folders = folders
        self._memories = memories
        self._proposals = proposals
        self._lock = asyncio.Lock()
        self.running = False

    async def begin(self, bank: Bank, kind: PassKind) -> Pass | None:
        """Begins a pass. Returns None if there is nothing new, or the bank's last conversation has been deleted."""
        async with self._lock:
            await self._settle()
            if self.running:
                raise InputError("A pass is running already. Wait for it to end.")
            self.running = True
            row = await self._begin(bank, kind)
            self.running = row is not None
            return row

    async def settle(self) -> None:
        """Records how passes ended, and writes the files that a committed one still owes."""
        async with self._lock:
            await self._settle()

    async def stop_running(self) -> None:
        """Stops the pass that is running or queued, if there is one."""
        for turn in await Turn.filter(status__in=UNFINISHED, kind=CONSOLIDATE.name):
            await self._queue.stop(turn, _YIELDED)

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Stops a running pass, finishes the writes that are due, and lets no pass begin until the block ends."""
        async with self._lock:
            await self.stop_running()
            await self._settle()
            yield

    async def undo(self, pass_id: int) -> Pass:
        """Reverts what a finished pass changed. Undoing it a second time does nothing."""
        async with self.paused():
            if not (row := await Pass.get_or_none(id=pass_id).select_related("bank")):
                raise NotFound(f"There is no pass {pass_id}. `nightdesk memory passes` lists them.")
            if row.status not in (PassStatus.DONE, PassStatus.UNDONE):
                raise InputError(f"Pass {pass_id} {row.status} and changed nothing, so there is nothing to undo.")
            if row.status is PassStatus.DONE:
                await self._begin_undoing(row)
                await self._write_files(row)
            return row

    @atomic
    async def _begin(self, bank: Bank, kind: PassKind) -> Pass | None:
        activity = await BankActivity.get_or_none(id=bank.id)
        last = await episodes_after(bank.id, await read_to(bank.id, kind)).order_by("-id").first()
        if not activity or not last:
            return None
        # The pass uses the agent of the latest conversation, which has already been sent these texts.
        latest = await Session.get_or_none(id=activity.session).select_related("checkout")
        if not latest:
            return None
        limits = self._settings.memory.consolidation
        row = await Pass.create(bank=bank, kind=kind, read_to=last.id, at=self._clock.now())
        asker = asker_for(row.id, bank)
        scratch = await CheckoutRow.create(id=f"memory-{row.id}", workspace=latest.checkout.workspace, scratch=True)
        session = await self._sessions.open(asker, checkout=scratch, agent=latest.agent)
        turn = await self._queue.submit(
            session,
            asker,
            f"Consolidate the memory: {kind}.",
            work=CONSOLIDATE.of(TurnData()),
            quiet=True,
            max_seconds=limits.pass_time,
            max_usd=limits.pass_usd,
        )
        row.turn = turn.id
        await row.save()
        return row

    async def _settle(self) -> None:
        running = False
        for row in await Pass.filter(status__in=_OPEN).select_related("bank").order_by("id"):
            turn = await Turn.get(id=row.turn)
            if turn.status in UNFINISHED:
                running = True
                continue
            await self._runner.close_session(turn.session_id, forget=True)
            # Its result may have committed between the two reads.
            await row.refresh_from_db()
            if row.status is PassStatus.RUNNING:
                await Pass.filter(id=row.id).update(status=_final_status(turn), detail=turn.detail)
            else:
                await self._write_files(row)
        self.running = running

    @atomic
    async def _begin_undoing(self, row: Pass) -> None:
        await undo_findings(row, self._memories)
        await self._proposals.withdraw(row.id)
        row.status = PassStatus.UNDOING
        await row.save()

    async def _write_files(self, row: Pass) -> None:
        """Makes or reverts the pass's edits to notes. This is idempotent, so after a crash it is simply run again."""
        directory = self._folders.of(await Bank.get(id=row.bank_id)).path
        is_undo = row.status is PassStatus.UNDOING
        edits = [NoteEdit(**edit) for edit in row.edits]

        def write() -> None:
            for edit in edits:
                if is_undo:
                    edit.undo(directory)
                else:
                    edit.make(directory)

        await self._folders.change(write)
        row.status = PassStatus.UNDONE if is_undo else PassStatus.DONE
        await row.save(update_fields=["status"])


def _final_status(turn: Turn) -> PassStatus:
    """Returns the status of a pass whose turn ended without writing anything."""
    if turn.reason == _YIELDED.reason or turn.stopping:
        return PassStatus.YIELDED
    return PassStatus.DONE if turn.status is TurnStatus.COMPLETED else PassStatus.FAILED
