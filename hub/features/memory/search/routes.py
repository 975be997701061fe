"""What the HTTP API and the command line can do with banks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field

from hub.engine.http.routing import Api, Call
from hub.features.memory.search.fulltext import IndexDamaged
from hub.features.memory.search.hits import Hit
from hub.features.memory.search.keywords import slices
from hub.features.memory.search.lines import MOST_LINES, ImportLine
from hub.features.memory.search.memories import Episode
from hub.features.memory.search.models import Bank, Memory
from hub.features.memory.search.search import MOST_HITS
from hub.features.memory.search.service import Recall
from hub.settings.fields import Table, Text

_SEARCH_PATIENCE = 30
"""A person or a script waits for the embedder to start, where a turn does not."""


class BankName(Table):
    bank: Text


class SearchRequest(BankName):
    query: Text
    limit: int = Field(10, ge=1, le=MOST_HITS)


class Import(BankName):
    lines: list[ImportLine] = Field(max_length=MOST_LINES)


class Wait(Table):
    seconds: float = Field(0, ge=0, le=60, strict=True)


@dataclass(frozen=True, slots=True)
class Operation:
    method: str
    summary: str
    run: Callable[..., Awaitable[Any]]
    body: type[Table] | None = None


class Operations:
    def __init__(self, recall: Recall, up_to_date: Callable[[], Awaitable[None]] | None = None) -> None:
        self._recall = recall
        self._up_to_date = up_to_date
        self.by_name = {
            "search": Operation("POST", "Search a bank", self._search, SearchRequest),
            "import": Operation("POST", "Add or update episodes, and make the bank if need be", self._import, Import),
            "banks": Operation("GET", "List the banks", self._banks),
            "retire": Operation("POST", "Retire a bank", self._retire, BankName),
            "restore": Operation("POST", "Give a retired bank back to its workspace", self._restore, BankName),
            "index": Operation("POST", "Bring the indexes up to date, and say how far they are", self._index, Wait),
            "reindex": Operation("POST", "Delete the indexes, and rebuild them in the background", self._reindex),
        }

    def add_routes(self, api: Api) -> None:
        for name, each in self.by_name.items():
            api.route(each.method, f"/memory/{name}", each.summary, each.body)(partial(self._handle, each))

    async def _handle(self, operation: Operation, call: Call) -> object:
        if self._up_to_date:
            await self._up_to_date()
        return await (operation.run(await call.body(operation.body)) if operation.body else operation.run())

    async def _search(self, asked: SearchRequest) -> object:
        bank = await self._recall.banks.named(asked.bank)
        await self._recall.repaired()
        search = partial(self._recall.memories.search, [bank], asked.query, asked.limit, _SEARCH_PATIENCE)
        try:
            hits = await search()
        except IndexDamaged:
            await self._recall.repair()
            hits = await search()
        return {"results": [_hit_json(hit) for hit in hits]}

    async def _import(self, given: Import) -> object:
        bank = await self._recall.banks.for_import(given.bank)
        for group in slices((line, line.text) for line in given.lines):
            await self._recall.memories.add_all(bank, [_episode(line) for line in group])
        self._recall.vectors.hurry()
        return {"imported": len(given.lines)}

    async def _banks(self) -> object:
        return {"banks": [await self._bank_json(bank) for bank in await self._recall.banks.listed()]}

    async def _retire(self, asked: BankName) -> object:
        bank = await self._recall.banks.named(asked.bank)
        await self._recall.banks.retire(bank)
        await self._recall.moves.dismiss_notice(asked.bank)
        return await self._bank_json(bank)

    async def _restore(self, asked: BankName) -> object:
        bank = await self._recall.banks.named(asked.bank)
        await self._recall.banks.restore(bank)
        await self._recall.moves.dismiss_notice(bank.name)
        return await self._bank_json(bank)

    async def _index(self, asked: Wait) -> object:
        vectors = self._recall.vectors
        await self._recall.repaired()
        done = await vectors.catch_up(asked.seconds)
        return {"done": done, "without_vector": await vectors.waiting(), "keywords_alone": vectors.problem}

    async def _reindex(self) -> object:
        await self._recall.reindex()
        return {"memories": await Memory.filter(superseded_at=None).count()}

    async def _bank_json(self, bank: Bank) -> dict[str, object]:
        return {
            "name": bank.name,
            "kind": bank.kind,
            "owner": bank.owner,
            "audience": bank.audience,
            "retired": bool(bank.retired_at),
            "memories": await Memory.filter(bank_id=bank.id, superseded_at=None).count(),
            "folder": str(self._recall.banks.folder(bank)),
        }


def _episode(line: ImportLine) -> Episode:
    return Episode(line.text, line.speaker, line.conversation, line.at, "import", line.importance, line.tags, line.id)


def _hit_json(hit: Hit) -> dict[str, object]:
    return {"id": hit.memory.ref, "text": hit.text, "score": round(hit.score, 4)}
