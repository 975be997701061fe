"""Applies and reverts a pass's changes to notes, while a person may be editing the same files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hub.core.markup import storable
from hub.features.memory import files
from hub.features.memory.notes.entries import entries, entry_of, revised, without
from hub.features.memory.text import fingerprint


@dataclass(frozen=True, slots=True)
class NoteEdit:
    """The entries that a pass adds to one note and removes from it."""

    note: str
    """The note's path in the bank's folder."""
    add: list[str]
    remove: list[str]
    title: str = ""
    before: str = ""
    """The note's text before the edit."""

    def fitted(self, shown: str, now: str) -> "NoteEdit":
        """Returns the edit without the parts that would overrule a person who changed the note meanwhile.

        `shown` is the text that the agent saw, and `now` is the present text.
        """
        was_shown = _by_fingerprint(entries(shown))
        present = _by_fingerprint(entries(now))
        to_add = _by_fingerprint(map(entry_of, self.add))
        to_remove = _by_fingerprint(map(entry_of, self.remove))
        add = [entry for key, entry in to_add.items() if entry and key not in was_shown and key not in present]
        remove = [present[key] for key in to_remove if key in was_shown and key in present and key not in to_add]
        return replace(self, add=add, remove=remove, before=storable(now))

    def scrubbed(self, unwanted: Callable[[str], bool]) -> "NoteEdit":
        """Returns the edit without the unwanted lines, so that undoing it cannot bring back what was forgotten."""
        return replace(
            self,
            add=[entry for entry in self.add if not unwanted(entry)],
            remove=[entry for entry in self.remove if not unwanted(entry)],
            title="" if unwanted(self.title) else self.title,
            before=without(self.before, unwanted),
        )

    def make(self, folder: Path) -> None:
        files.edit(folder / self.note, self._applied_to)

    def undo(self, folder: Path) -> None:
        """Restores the earlier text exactly if nobody has changed the note since. Otherwise it reverts line by line."""

        def undone(text: str) -> str:
            untouched = text == self._applied_to(self.before)
            return self.before if untouched else revised(text, self.remove, self.add, self.title)

        files.edit(folder / self.note, undone)

    def _applied_to(self, text: str) -> str:
        return revised(text, self.add, self.remove, self.title)


def _by_fingerprint(lines: Iterable[str]) -> dict[str, str]:
    return {fingerprint(line): line for line in lines}
