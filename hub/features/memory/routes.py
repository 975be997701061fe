"""A bank's facts and episodes over HTTP."""

from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from hub.core.turns import Role
from hub.engine.http.routing import Call, NotFound, Route
from hub.features.memory.folders import MemoryFolders
from hub.features.memory.forgetting import ForgetResult, Forgetter
from hub.features.memory.http import BANK, number_in
from hub.features.memory.rights import MemoryGuards
from hub.features.memory.search.models import LONGEST_TEXT, Memory, MemoryKind
from hub.features.memory.search.service import SearchService
from hub.settings.fields import Table

_PAGE = 100
_SEARCH_WAIT = 10
"""Seconds for which a search waits for the embedder."""


class MemoryChange(Table):
    """An edit to a memory. A field that is left out stays as it is."""

    text: str | None = Field(None, min_length=1, max_length=LONGEST_TEXT)
    importance: float | None = Field(None, ge=0, le=1)
    tags: list[str] | None = Field(None, max_length=8)


class MemoryJson(TypedDict):
    """A fact or an episode."""

    id: int
    kind: MemoryKind
    key: str
    text: str
    speaker: str
    source: str
    importance: float
    tags: list[str]
    superseded_by: str
    at: str


class MemoryList(TypedDict):
    """One page of a bank's memories."""

    memories: list[MemoryJson]


class MemoryRoutes:
    """Lists, edits and erases the memories of a bank."""

    def __init__(self, search: SearchService, folders: MemoryFolders, forgetter: Forgetter) -> None:
        self._search = search
        self._memories = search.memories
        self._folders = folders
        self._forgetter = forgetter

    def routes(self, guards: MemoryGuards) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                f"{BANK}/memories",
                "Search with `query`, or list: `before` an id, and `superseded=1` ones",
                self._list,
                response=MemoryList,
                query=("query", "before", "superseded"),
                needs=Role.ASKER,
                guard=guards.bank_in_path,
            ),
            Route(
                "PATCH",
                f"{BANK}/memories/{{id}}",
                "Edit a memory",
                self._edit,
                response=MemoryJson,
                body=MemoryChange,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
            Route(
                "DELETE",
                f"{BANK}/memories/{{id}}",
                "Erase one memory, and nothing else",
                self._delete,
                response=ForgetResult,
                needs=Role.ASKER,
                guard=guards.bank_in_path,
                audited=True,
            ),
        ]

    async def _list(self, call: Call) -> MemoryList:
        await self._search.up_to_date()
        banks = [await self._search.banks.named(call.path["bank"])]
        if query := call.query.get("query"):
            hits = await self._memories.search(banks, query, _PAGE, _SEARCH_WAIT)
            found = [hit.memory for hit in hits]
        else:
            before = number_in(call.query.get("before", "0"))
            superseded = call.query.get("superseded") == "1"
            found = await self._memories.listed(banks, superseded=superseded, limit=_PAGE, before=before)
        return {"memories": [_memory_json(memory) for memory in found]}

    async def _edit(self, call: Call) -> MemoryJson:
        bank = await self._search.banks.named(call.path["bank"])
        change = await call.body(MemoryChange)
        memory = await self._memories.get([bank], number_in(call.path["id"]))
        if not memory:
            raise NotFound("This bank has no such memory. It may have been forgotten.")
        return _memory_json(await self._memories.edit(memory.id, change.text, change.importance, change.tags))

    async def _delete(self, call: Call) -> ForgetResult:
        folder = await self._folders.named(call.path["bank"])
        return await self._forgetter.delete(folder, number_in(call.path["id"]))


def _memory_json(memory: Memory) -> MemoryJson:
    return {
        "id": memory.id,
        "kind": memory.kind,
        "key": memory.key,
        "text": memory.text,
        "speaker": memory.speaker,
        "source": memory.source,
        "importance": memory.importance,
        "tags": memory.tags,
        "superseded_by": memory.superseded_by,
        "at": memory.at.isoformat(timespec="seconds"),
    }
