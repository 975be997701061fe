"""A bank's notes over HTTP."""

import asyncio
import re
from pathlib import Path
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.core.turns import Role
from hub.engine.http.routing import Call, NotFound, Route
from hub.features.memory import files
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.http import BANK, FileListing
from hub.features.memory.notes import history
from hub.features.memory.notes.entries import BRIEFING, LASTING_NOTES
from hub.features.memory.rights import MemoryGuards
from hub.features.memory.text import digest
from hub.settings.fields import Table

_NAMED_NOTES = (*LASTING_NOTES, BRIEFING)


class NoteText(Table):
    """The new text of a note."""

    text: str = Field(max_length=500_000)
    version: str = Field(description="As it was read, so that a change made since is not overwritten.")


class NoteJson(TypedDict):
    """A note. Its `version` must be sent back with an edit."""

    name: str
    text: str
    version: str


class NoteList(FileListing):
    """A bank's notes, followed by its history from the newest day back."""

    notes: list[NoteJson]


class NoteRoutes:
    """Reads and replaces the notes of a bank."""

    def __init__(self, folders: MemoryFolders, redactor: Redactor) -> None:
        self._folders = folders
        self._redactor = redactor

    def routes(self, guards: MemoryGuards) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                f"{BANK}/notes",
                "The notes, and the history from the newest day back",
                self._list,
                response=NoteList,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
            ),
            Route(
                "PUT",
                f"{BANK}/notes/{{name}}",
                "Replace a note. Empty text deletes it",
                self._replace,
                response=NoteJson,
                body=NoteText,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
        ]

    async def _list(self, call: Call) -> NoteList:
        folder = await self._folders.named(call.path["bank"])
        return await asyncio.to_thread(_read_notes, folder.path)

    async def _replace(self, call: Call) -> NoteJson:
        folder = await self._folders.named(call.path["bank"])
        name = call.path["name"]
        given = await call.body(NoteText)
        if name not in _NAMED_NOTES and not re.fullmatch(rf"{history.FOLDER}/{history.FILE_NAME}", name):
            raise NotFound(f"A note is one of {', '.join(_NAMED_NOTES)} and history/YYYY-MM-DD.md.")
        text = self._redactor.mask(storable(given.text)).replace("\r\n", "\n")

        def replace_if_unchanged(present: str) -> str:
            if digest(present) != given.version:
                raise InputError("The note has changed since you read it. Read it again, then repeat your change.")
            return text

        await self._folders.change(lambda: files.edit(folder.path / name, replace_if_unchanged))
        return _note_json(name, text if text.strip() else "")


def _read_notes(directory: Path) -> NoteList:
    days = [history.note_of(day) for day, _ in history.days_in(directory)]
    listing: NoteList = {"notes": []}
    for name in (*_NAMED_NOTES, *days):
        path = directory / name
        try:
            listing["notes"].append(_note_json(name, files.read(path)))
        except InputError as error:
            problem = str(error).replace(str(path), name)
            listing.setdefault("problems", []).append(problem)
    return listing


def _note_json(name: str, text: str) -> NoteJson:
    return {"name": name, "text": storable(text), "version": digest(text)}
