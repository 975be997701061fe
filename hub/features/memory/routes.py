"""A bank's memories and notes over HTTP. The operator sees every bank, and `*` names the hub's own shelf."""

import asyncio
import re
from dataclasses import asdict

from pydantic import Field

from hub.core.errors import InputError
from hub.core.markup import beginning, storable
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, NotFound
from hub.features.memory import files
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.forgetting import Forgetter
from hub.features.memory.notes import entries, history
from hub.features.memory.search.feature import RecallFeature
from hub.features.memory.search.models import LONGEST_TEXT, Memory
from hub.features.memory.wording import digest
from hub.settings.fields import Table

BANK = "/memory/banks/{bank}"
_PAGE = 100
_PATIENCE = 10


class MemoryChange(Table):
    text: str | None = Field(None, min_length=1, max_length=LONGEST_TEXT)
    importance: float | None = Field(None, ge=0, le=1)
    tags: list[str] | None = Field(None, max_length=8)


class NoteText(Table):
    text: str = Field(max_length=500_000)
    version: str = Field(description="As it was read, so that a change made since is not overwritten.")


def number_in(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{beginning(text, 40)!r} is not an id. Give a number.")
    return int(text)


def problems_json(problems: list[str]) -> dict[str, object]:
    """The key with which a listing says what it had to leave out."""
    return {"problems": problems} if problems else {}


def add_memory_routes(engine: Engine, recall: RecallFeature, shelves: MemoryFolders, forgetter: Forgetter) -> None:
    api = engine.server.api
    memories = recall.memories

    @api.route(
        "GET",
        f"{BANK}/memories",
        "Search with `query`, or list: `before` an id, and `superseded=1` ones",
        query=("query", "before", "superseded"),
    )
    async def listed(call: Call) -> object:
        await recall.up_to_date()
        banks = [await recall.banks.named(call.path["bank"])]
        if query := call.query.get("query"):
            found = [hit.memory for hit in await memories.search(banks, query, _PAGE, _PATIENCE)]
        else:
            before = number_in(call.query.get("before", "0"))
            superseded = call.query.get("superseded") == "1"
            found = await memories.listed(banks, superseded=superseded, limit=_PAGE, before=before)
        return {"memories": [*map(_memory_json, found)]}

    @api.route("PATCH", f"{BANK}/memories/{{id}}", "Edit a memory", body=MemoryChange)
    async def edit(call: Call) -> object:
        bank = await recall.banks.named(call.path["bank"])
        change = await call.body(MemoryChange)
        if not (memory := await memories.get([bank], number_in(call.path["id"]))):
            raise NotFound("This bank has no such memory. It may have been forgotten.")
        return _memory_json(await memories.edit(memory.id, change.text, change.importance, change.tags))

    @api.route("DELETE", f"{BANK}/memories/{{id}}", "Erase one memory, and nothing else")
    async def forget(call: Call) -> object:
        shelf = await shelves.named(call.path["bank"])
        return asdict(await forgetter.delete(shelf, number_in(call.path["id"])))


def add_note_routes(engine: Engine, shelves: MemoryFolders) -> None:
    standing = (*entries.STANDING, entries.BRIEFING)

    @engine.server.api.route("GET", f"{BANK}/notes", "The notes, and the history from the newest day back")
    async def listed(call: Call) -> object:
        folder = (await shelves.named(call.path["bank"])).folder

        def read() -> dict[str, object]:
            notes = []
            problems = []
            for name in (*standing, *(history.note_of(day) for day, _ in history.days_in(folder))):
                try:
                    notes.append(_note_json(name, files.read(folder / name)))
                except InputError as error:
                    problems.append(str(error).replace(str(folder / name), name))
            return {"notes": notes} | problems_json(problems)

        return await asyncio.to_thread(read)

    @engine.server.api.route("PUT", f"{BANK}/notes/{{name}}", "Replace a note. Empty text deletes it", body=NoteText)
    async def write(call: Call) -> object:
        shelf = await shelves.named(call.path["bank"])
        name = call.path["name"]
        given = await call.body(NoteText)
        if name not in standing and not re.fullmatch(rf"{history.FOLDER}/{history.FILE_NAME}", name):
            raise NotFound(f"A note is one of {', '.join(standing)} and history/YYYY-MM-DD.md.")
        text = engine.redactor.mask(storable(given.text)).replace("\r\n", "\n")

        def replaced(present: str) -> str:
            if digest(present) != given.version:
                raise InputError("The note has changed since you read it. Read it again, then repeat your change.")
            return text

        await shelves.change(lambda: files.edit(shelf.folder / name, replaced))
        return _note_json(name, text if text.strip() else "")


def _note_json(name: str, text: str) -> dict[str, str]:
    return {"name": name, "text": storable(text), "version": digest(text)}


def _memory_json(memory: Memory) -> dict[str, object]:
    fields = ("id", "kind", "key", "text", "speaker", "source", "importance", "tags", "superseded_by")
    return {name: getattr(memory, name) for name in fields} | {"at": memory.at.isoformat(timespec="seconds")}
