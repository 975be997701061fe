"""Restores a checkout to an earlier save: its branch, its files, and the ignored files that turns made."""

import asyncio
import os

from hub.execution.runner.checkouts import SavePoint, UndoResult
from hub.execution.runner.local import copies
from hub.execution.runner.local.checkout_folder import CheckoutFolder
from hub.execution.runner.local.file_saves import RevertResult, display_names
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs
from hub.execution.runner.local.saving import CheckoutSaver, format_names
from hub.execution.runner.local.source import SourceRepository
from hub.store.saved_files import Listing, SavedFiles


class CheckoutUndoer:
    """Undoes turns in one checkout, and reports what it could not undo. The caller must not run two calls at once."""

    def __init__(
        self,
        folder: CheckoutFolder,
        saver: CheckoutSaver,
        refs: CheckoutRefs,
        source: SourceRepository,
        store: SavedFiles,
    ) -> None:
        self._folder = folder
        self._saver = saver
        self._refs = refs
        self._source = source
        self._store = store

    async def undo(self, record: CheckoutRecord, work: str, before: SavePoint, after: SavePoint) -> UndoResult:
        """Restores the checkout to `before`. `work` is the commit that holds the files as they were then."""
        changed = await self._saver.reset_to_save(record, work)
        notes = []
        if before.conflict and work != before.conflict:
            notes.append("What was done during the open conflict was saved on another machine, and is not back.")
        try:
            ignored = await self._revert_ignored(record, work, before, after)
        except FileNotFoundError:
            ignored = RevertResult()
            notes.append("Files that git ignores are not put back, as their copies are on another machine, or gone.")
        if record.left_out:
            notes.append(f"Left alone, as no save holds it: {'; '.join(record.left_out)}.")
        await asyncio.to_thread(copies.restore_deleted, self._source.root, self._folder.root, record)
        if missing := await asyncio.to_thread(self._missing_setup_files, record):
            notes.append(
                f"What `setup` made is in no save, so ask the agent to make this again: {format_names(missing)}."
            )
            record.set_up_made = [name for name in record.set_up_made if name not in missing]
        await self._folder.write_record(record)
        return UndoResult((*changed, *display_names(ignored.changed)), display_names(ignored.skipped), tuple(notes))

    async def _revert_ignored(
        self, record: CheckoutRecord, work: str, before: SavePoint, after: SavePoint
    ) -> RevertResult:
        """Reverts the ignored files, except for those that git tracked before or that `setup` made."""
        if before.files == after.files:
            return RevertResult()
        old = await asyncio.to_thread(self._store.listing, before.files)
        new = await asyncio.to_thread(self._store.listing, after.files)
        # A name is also new among the ignored files if git held it until then, or if `setup` made it.
        added = new.entries.keys() - old.entries.keys()
        tracked = added.intersection(name for name, _ in await self._refs.files_in([work] if added else []))
        made_by_setup = {name for name in added - tracked if record.was_made_by_setup(name)}
        staying = tracked | made_by_setup
        rest = Listing({name: entry for name, entry in new.entries.items() if name not in staying}, new.is_complete)
        reverted = await asyncio.to_thread(self._folder.ignored_files.revert, old, rest)
        reverted.skipped += [name for name in made_by_setup if new.entries[name].kind != "folder"]
        return reverted

    def _missing_setup_files(self, record: CheckoutRecord) -> list[str]:
        return [name for name in record.set_up_made if not os.path.lexists(self._folder.root / name)]
