"""The operations on banks that the HTTP API and the command line share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from hub.core.turns import Audience
from hub.engine.http.routing import Call, Route
from hub.features.memory.search.fulltext import IndexDamaged
from hub.features.memory.search.hits import Hit
from hub.features.memory.search.keywords import indexing_batches
from hub.features.memory.search.lines import MOST_LINES, ImportLine
from hub.features.memory.search.memories import Episode
from hub.features.memory.search.models import Bank, BankKind, Memory
from hub.features.memory.search.search import MOST_HITS
from hub.features.memory.search.service import SearchService
from hub.settings.fields import Table, Text

_SEARCH_WAIT = 30
"""A person or a script waits for the embedder to start, where a turn does not."""


class BankName(Table):
    """A request that names one bank."""

    bank: Text


class SearchRequest(BankName):
    """A search in one bank."""

    query: Text
    limit: int = Field(10, ge=1, le=MOST_HITS)


class ImportRequest(BankName):
    """One batch of episodes for a bank."""

    lines: list[ImportLine] = Field(max_length=MOST_LINES)


class IndexRequest(Table):
    """How many seconds to wait for the indexes to catch up."""

    seconds: float = Field(0, ge=0, le=60, strict=True)


class HitJson(TypedDict):
    """One result of a search. Its `id` is the one that it was imported with."""

    id: str
    text: str
    score: float


class SearchResults(TypedDict):
    """The results of a search, best first."""

    results: list[HitJson]


class ImportResult(TypedDict):
    """The number of lines that an import added or updated."""

    imported: int


class BankJson(TypedDict):
    """A bank, with the number of its current memories and the path of its folder."""

    name: str
    kind: BankKind
    owner: str
    audience: Audience
    retired: bool
    memories: int
    folder: str


class BankList(TypedDict):
    """Every bank, including the retired ones."""

    banks: list[BankJson]


class IndexProgress(TypedDict):
    """The state of the vector index. `keywords_alone` says why it cannot be used, if it cannot."""

    done: bool
    without_vector: int
    keywords_alone: str | None


class ReindexResult(TypedDict):
    """The number of memories that will be indexed again."""

    memories: int


@dataclass(frozen=True, slots=True)
class BankOperation:
    """One operation on banks. It is served as a route, and the command line calls it directly if no hub runs."""

    method: str
    summary: str
    run: Callable[..., Awaitable[Any]]
    response: type[Any]
    body: type[Table] | None = None


class BankOperations:
    """Searches, imports into, lists, retires, restores and reindexes banks."""

    def __init__(self, service: SearchService) -> None:
        self._service = service
        self.by_name = {
            "search": BankOperation("POST", "Search a bank", self._search, SearchResults, SearchRequest),
            "import": BankOperation(
                "POST",
                "Add or update episodes, and make the bank if need be",
                self._import,
                ImportResult,
                ImportRequest,
            ),
            "banks": BankOperation("GET", "List the banks", self._banks, BankList),
            "retire": BankOperation("POST", "Retire a bank", self._retire, BankJson, BankName),
            "restore": BankOperation(
                "POST", "Give a retired bank back to its workspace", self._restore, BankJson, BankName
            ),
            "index": BankOperation(
                "POST",
                "Bring the indexes up to date, and say how far they are",
                self._index,
                IndexProgress,
                IndexRequest,
            ),
            "reindex": BankOperation(
                "POST", "Delete the indexes, and rebuild them in the background", self._reindex, ReindexResult
            ),
        }

    def routes(self) -> list[Route[Any]]:
        """Returns a route for each operation. All of them are for the operator alone."""
        return [
            Route(
                each.method,
                f"/memory/{name}",
                each.summary,
                partial(self._handle, each),
                response=each.response,
                body=each.body,
            )
            for name, each in self.by_name.items()
        ]

    async def _handle(self, operation: BankOperation, call: Call) -> object:
        await self._service.up_to_date()
        if operation.body:
            return await operation.run(await call.body(operation.body))
        return await operation.run()

    async def _search(self, request: SearchRequest) -> SearchResults:
        bank = await self._service.banks.named(request.bank)
        await self._service.repaired()
        search = partial(self._service.memories.search, [bank], request.query, request.limit, _SEARCH_WAIT)
        try:
            hits = await search()
        except IndexDamaged:
            await self._service.repair()
            hits = await search()
        return {"results": [_hit_json(hit) for hit in hits]}

    async def _import(self, request: ImportRequest) -> ImportResult:
        bank = await self._service.banks.for_import(request.bank)
        for group in indexing_batches((line, line.text) for line in request.lines):
            await self._service.memories.add_all(bank, [_episode(line) for line in group])
        self._service.vectors.hurry()
        return {"imported": len(request.lines)}

    async def _banks(self) -> BankList:
        return {"banks": [await self._bank_json(bank) for bank in await self._service.banks.listed()]}

    async def _retire(self, request: BankName) -> BankJson:
        bank = await self._service.banks.named(request.bank)
        await self._service.banks.retire(bank)
        await self._service.moves.dismiss_notice(request.bank)
        return await self._bank_json(bank)

    async def _restore(self, request: BankName) -> BankJson:
        bank = await self._service.banks.named(request.bank)
        await self._service.banks.restore(bank)
        await self._service.moves.dismiss_notice(bank.name)
        return await self._bank_json(bank)

    async def _index(self, request: IndexRequest) -> IndexProgress:
        vectors = self._service.vectors
        await self._service.repaired()
        done = await vectors.catch_up(request.seconds)
        return {"done": done, "without_vector": await vectors.waiting(), "keywords_alone": vectors.problem}

    async def _reindex(self) -> ReindexResult:
        await self._service.reindex()
        return {"memories": await Memory.filter(superseded_at=None).count()}

    async def _bank_json(self, bank: Bank) -> BankJson:
        return {
            "name": bank.name,
            "kind": bank.kind,
            "owner": bank.owner,
            "audience": bank.audience,
            "retired": bool(bank.retired_at),
            "memories": await Memory.filter(bank_id=bank.id, superseded_at=None).count(),
            "folder": str(self._service.banks.folder(bank)),
        }


def _episode(line: ImportLine) -> Episode:
    return Episode(line.text, line.speaker, line.conversation, line.at, "import", line.importance, line.tags, line.id)


def _hit_json(hit: Hit) -> HitJson:
    return {"id": hit.memory.ref, "text": hit.text, "score": round(hit.score, 4)}
