"""A pass's change to one note, which can be made and taken back while a person edits the same file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hub.core.markup import storable
from hub.features.memory import files
from hub.features.memory.notes.entries import entries, entry_of, revised, without
from hub.features.memory.text import fingerprint


@dataclass(frozen=True, slots=True)
class NoteEdit:
    note: str
    """Its path in the bank's folder."""
    add: list[str]
    remove: list[str]
    title: str = ""
    before: str = ""

    def fitted(self, shown: str, now: str) -> "NoteEdit":
        """Without what would overrule a person who changed the note since it was shown."""
        then, present = ({fingerprint(entry): entry for entry in entries(text)} for text in (shown, now))
        add, remove = (
            {fingerprint(entry_of(line)): entry_of(line) for line in lines} for lines in (self.add, self.remove)
        )
        return replace(
            self,
            add=[entry for key, entry in add.items() if entry and key not in then and key not in present],
            remove=[present[key] for key in remove if key in then and key in present and key not in add],
            before=storable(now),
        )

    def scrubbed(self, unwanted: Callable[[str], bool]) -> "NoteEdit":
        add, remove = ([entry for entry in each if not unwanted(entry)] for each in (self.add, self.remove))
        return NoteEdit(
            self.note, add, remove, "" if unwanted(self.title) else self.title, without(self.before, unwanted)
        )

    def make(self, folder: Path) -> None:
        files.edit(folder / self.note, self._made)

    def undo(self, folder: Path) -> None:
        def undone(text: str) -> str:
            untouched = text == self._made(self.before)
            return self.before if untouched else revised(text, self.remove, self.add, self.title)

        files.edit(folder / self.note, undone)

    def _made(self, text: str) -> str:
        return revised(text, self.add, self.remove, self.title)
