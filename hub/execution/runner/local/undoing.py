"""Putting a checkout back to an earlier save: its branch, its files, and the ignored files that turns made."""

import asyncio
import os

from hub.execution.runner.checkouts import SavePoint, Undone
from hub.execution.runner.local import copies
from hub.execution.runner.local.checkout_folder import CheckoutFolder
from hub.execution.runner.local.file_saves import Reverted, for_people
from hub.execution.runner.local.record import CheckoutRecord
from hub.execution.runner.local.refs import CheckoutRefs
from hub.execution.runner.local.saving import Saver, listed
from hub.execution.runner.local.source import Source
from hub.store.saved_files import Listing, SavedFiles


class Undoer:
    """Takes back turns in one checkout, and says what it could not. The caller takes one step at a time."""

    def __init__(
        self, site: CheckoutFolder, saver: Saver, vault: CheckoutRefs, source: Source, store: SavedFiles
    ) -> None:
        self._site = site
        self._saver = saver
        self._vault = vault
        self._source = source
        self._store = store

    async def undo(self, record: CheckoutRecord, work: str, before: SavePoint, after: SavePoint) -> Undone:
        """`work` is the commit that holds the files as they were `before`."""
        changed = await self._saver.go_back(record, work)
        notes = []
        if before.conflict and work != before.conflict:
            notes.append("What was done during the open conflict was saved on another machine, and is not back.")
        try:
            ignored = await self._revert_ignored(record, work, before, after)
        except FileNotFoundError:
            ignored = Reverted()
            notes.append("Files that git ignores are not put back, as their copies are on another machine, or gone.")
        if record.left_out:
            notes.append(f"Left alone, as no save holds it: {'; '.join(record.left_out)}.")
        await asyncio.to_thread(copies.put_back, self._source.root, self._site.root, record)
        if missing := await asyncio.to_thread(self._missing_of_set_up, record):
            notes.append(f"What `setup` made is in no save, so ask the agent to make this again: {listed(missing)}.")
            record.set_up_made = [name for name in record.set_up_made if name not in missing]
        await self._site.keep(record)
        return Undone((*changed, *for_people(ignored.changed)), for_people(ignored.skipped), tuple(notes))

    async def _revert_ignored(self, record: CheckoutRecord, work: str, before: SavePoint, after: SavePoint) -> Reverted:
        if before.files == after.files:
            return Reverted()
        old = await asyncio.to_thread(self._store.listing, before.files)
        new = await asyncio.to_thread(self._store.listing, after.files)
        # A name is also new among the ignored files if git held it until then, or if `setup` made it.
        added = new.entries.keys() - old.entries.keys()
        tracked = added.intersection(name for name, _ in await self._vault.files_in([work] if added else []))
        of_set_up = {name for name in added - tracked if record.is_of_set_up(name)}
        staying = tracked | of_set_up
        rest = Listing({name: entry for name, entry in new.entries.items() if name not in staying}, new.is_complete)
        reverted = await asyncio.to_thread(self._site.ignored.revert, old, rest)
        reverted.skipped += [name for name in of_set_up if new.entries[name].kind != "folder"]
        return reverted

    def _missing_of_set_up(self, record: CheckoutRecord) -> list[str]:
        return [name for name in record.set_up_made if not os.path.lexists(self._site.root / name)]
