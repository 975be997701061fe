"""The guarantee that every turn's work is saved: before the answer where that works, and afterwards where not."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.markup import code_span
from hub.core.messages import Reply
from hub.core.tasks import Tasks
from hub.engine.outbox.outbox import Outbox
from hub.engine.turns.checkouts import Checkouts, as_checkout, save_point, update_checkout
from hub.engine.turns.kinds import UNDO_TURN
from hub.engine.turns.run import ContextBlock, TurnRun
from hub.execution.runner.checkouts import FolderSave, SavePoint, Snapshot
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.protocol import Runner
from hub.store.models import CheckoutRow, Save, Turn
from hub.store.transactions import after_commit, atomic

log = logging.getLogger(__name__)

_LISTED = 10
_RETRY_WAITS = [2, 4, 8] + [15] * 240 + [3600] * (24 * 7)
"""Seconds between the tries of a save that fails. After the last, the next turn or start tries again."""
_TRIES_ON_A_FULL_DISK = 30
_WITHOUT_A_SAVE = "work in this folder without a full save"

Confirm = Callable[[TurnRun, str, str, str], Awaitable[bool]]
"""Asks a person whether the hub itself may go on. It takes a question, its reason, and the rule to remember."""


def list_of_names(names: Sequence[str]) -> str:
    """Returns the first names as code, and the number of the others."""
    shown = ", ".join(map(code_span, names[:_LISTED]))
    return f"{shown} and {len(names) - _LISTED:,} more" if len(names) > _LISTED else shown


def not_saved(problem: str) -> str:
    return f"⚠️ The work is still in its folder, but could not be saved. The hub keeps trying. {problem}"


class Saves:
    """Saves the work of turns, and tries again until it has."""

    def __init__(self, checkouts: Checkouts, runner: Runner, confirm: Confirm, outbox: Outbox, clock: Clock) -> None:
        self._checkouts = checkouts
        self._runner = runner
        self._confirm = confirm
        self._outbox = outbox
        self._clock = clock
        self._tasks = Tasks()
        self._retrying: set[str] = set()

    async def start(self) -> None:
        for row in await CheckoutRow.filter(unsaved_turn__gt=0):
            self._retry_soon(row.id)

    async def close(self) -> None:
        await self._tasks.close()

    async def before_agent(self, run: TurnRun) -> None:
        """Saves a folder that has no branch before the agent runs, as it may have changed since the last turn."""
        row = run.session.checkout
        if row.branch or row.scratch or run.has_saved_before:
            return
        if not (saved := await self._save_folder(row)):
            return
        if saved.limit:
            question = f"Let the agent work in {row.workspace} without a full save"
            reason = f"the folder holds more than {saved.limit}, so !undo may not bring back what the agent removes"
            if not await self._confirm(run, question, reason, _WITHOUT_A_SAVE):
                raise NightdeskError(
                    "Nothing was done: the folder is too large to save, and nobody allowed the agent to work without "
                    "a save. Allow that, make it a git repository, or set the workspace's `path` to a smaller folder."
                )
        # After a crash, what differs from the last save is this turn's own work.
        is_recovery = run.turn.attempt > 1 and row.save_point is not None
        await self._checkouts.store(row, SavePoint(files=saved.files), run.turn.id if is_recovery else None)
        run.has_saved_before = True

    async def save(self, run: TurnRun, during_turn: bool = False) -> None:
        """Saves the turn's work and sets `run.snapshot`. `during_turn` says that the agent is still at work."""
        row = run.session.checkout
        before = save_point(row)
        try:
            run.snapshot, notes = await self._save(row, run.turn.id, during_turn, run.has_saved_before)
            run.has_changed_files |= save_point(row) != before
            # After a crash, the change may have been an earlier attempt's.
            if not during_turn and (run.has_changed_files or run.turn.attempt > 1):
                notes += await self._losses(row, run.turn.id)
        except NightdeskError as error:
            log.warning("The work of session %s was not saved: %s", run.session.id, error)
            run.snapshot = None
            run.unsaved = True
            run.save_problem = str(error)
            return
        run.unsaved = during_turn
        run.save_problem = None
        for note in notes:
            run.message.note(note)

    async def save_later(self, run: TurnRun) -> None:
        """Notes that a turn has ended with its work unsaved, and starts to retry. This commits with its result."""
        row = await CheckoutRow.get(sessions__id=run.turn.session_id)
        await update_checkout(row, unsaved_turn=run.turn.id, save_problem=run.save_problem or row.save_problem)
        after_commit(lambda: self._retry_soon(row.id))

    async def save_overdue(self, row: CheckoutRow) -> bool:
        """Saves what an ended turn left unsaved, and returns whether all is saved. The caller holds the lock."""
        if row.unsaved_turn is None:
            return True
        turn = await Turn.get(id=row.unsaved_turn)
        try:
            _, notes = await self._save(row, turn.id, during_turn=False, has_saved_before=row.save_point is not None)
            notes += await self._losses(row, turn.id)
        except NightdeskError as error:
            if not row.save_problem:
                log.warning("The work of session %s was not saved: %s", turn.session_id, error)
                await self._update_and_post(row, turn, "unsaved", [not_saved(str(error))], save_problem=str(error))
            return False
        lead = ["The work is now saved."] if row.save_problem else []
        await self._update_and_post(row, turn, "saved", lead + notes, unsaved_turn=None, save_problem=None)
        return True

    async def save_all_overdue(self) -> None:
        """Retries every failed save now, except in checkouts where a turn is under way."""
        for row in await CheckoutRow.filter(unsaved_turn__gt=0):
            if not self._checkouts.lock(row.id).locked():
                await self._retry(row.id)

    async def notice(self, run: TurnRun, fresh: bool) -> ContextBlock | None:
        """Tells the agent what the hub has done to its files."""
        row = run.session.checkout
        if not (notice := row.notice):
            return None
        await update_checkout(row, notice=None)
        return ContextBlock("files", f"Since you last looked at the files, the hub told the thread:\n{notice}")

    async def _save(
        self, row: CheckoutRow, turn: int, during_turn: bool, has_saved_before: bool
    ) -> tuple[Snapshot | None, list[str]]:
        """Saves a branch or a plain folder. Returns the branch's snapshot, and sentences for the thread."""
        snapshot = None
        if row.branch:
            snapshot = await self._checkouts.save(row, turn=turn, during_turn=during_turn)
        elif has_saved_before and (saved := await self._save_folder(row)):
            await self._checkouts.store(row, SavePoint(files=saved.files), turn)
        notes = list(snapshot.notes) if snapshot else []
        if notes:
            await update_checkout(row, notice="\n".join(notes))
        return snapshot, notes

    async def _save_folder(self, row: CheckoutRow) -> FolderSave | None:
        """The copies lie in the hub's home, so this waits a while for room there, as the database does."""
        for _ in range(_TRIES_ON_A_FULL_DISK):
            try:
                return await self._runner.save_folder(as_checkout(row))
            except RunnerError as error:
                if error.failure is not Failure.DISK_FULL:
                    raise
            await self._clock.sleep(2)
        return await self._runner.save_folder(as_checkout(row))

    async def _losses(self, row: CheckoutRow, turn: int) -> list[str]:
        """Returns a warning if the turn removed earlier work.

        A turn that changed nothing is taken off the undo list.
        """
        save = await Save.filter(turn_id=turn).select_related("turn").first()
        if not save or UNDO_TURN.matches(save.turn):
            return []
        comparison = await self._runner.compare_saves(
            as_checkout(row), SavePoint(**save.before), SavePoint(**save.after)
        )
        if not comparison.differs:
            await save.delete()
        if not comparison.lost:
            return []
        if row.branch:
            return [
                f"⚠️ This turn dropped the earlier work on {list_of_names(comparison.lost)}. `!undo` brings it back."
            ]
        return [f"Deleted during this turn: {list_of_names(comparison.lost)}. `!undo` brings that back."]

    @atomic
    async def _update_and_post(
        self, row: CheckoutRow, turn: Turn, key: str, notes: list[str], **columns: object
    ) -> None:
        """Updates the checkout's row and posts the notes, in one transaction."""
        await CheckoutRow.filter(id=row.id).update(**columns)
        row.update_from_dict(columns)
        if notes:
            await self._outbox.put(f"{key}:{turn.id}", turn.address, Reply("\n\n".join(notes)), turn.reply_to)

    def _retry_soon(self, checkout_id: str) -> None:
        if checkout_id not in self._retrying:
            self._retrying.add(checkout_id)
            self._tasks.start(self._keep_retrying(checkout_id))

    async def _keep_retrying(self, checkout_id: str) -> None:
        try:
            for seconds in _RETRY_WAITS:
                if await self._retry(checkout_id):
                    return
                await self._clock.sleep(seconds)
        finally:
            self._retrying.discard(checkout_id)

    async def _retry(self, checkout_id: str) -> bool:
        async with self._checkouts.lock(checkout_id):
            return await self.save_overdue(await CheckoutRow.get(id=checkout_id))
