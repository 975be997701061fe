"""The full-text index. It gives the same answers on either database.

No trigger or migration knows the table: it is written with the rows that it mirrors, and made anew where it is missing.
"""

import asyncio
import json
import re
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from tortoise import connections
from tortoise.exceptions import OperationalError

from hub.core.errors import NightdeskError
from hub.features.memory.search.fulltext_sql import POSTGRES, SQLITE, FullTextDialect

ANY_ENDING = "*"
"""After a term, it stands for all that begin so."""
END_OF_TEXT = "-"
"""Stands between the terms of the text, which are in order, and the others."""
_SEAL = 0
"""The id of an empty document, which says that the index is complete. It is lost whenever the index is."""
_SIGNS_OF_DAMAGE = re.compile("malformed|vtable constructor failed|fts5|SQL logic error")


class IndexDamaged(NightdeskError):
    def __init__(self) -> None:
        super().__init__(
            "Memory's search index is damaged, and is being rebuilt. No memory is lost: try again shortly."
        )


@dataclass(frozen=True)
class Document:
    id: int
    place: int | None
    text: str
    day: date
    terms: str
    """With a space before and after each."""

    @cached_property
    def length(self) -> int:
        return self.terms.count(" ", 0, self.terms.find(f" {END_OF_TEXT} "))


class FullText:
    """Each term is stored behind its bank's number, so that no bank's words weigh on the ranking in another."""

    def __init__(self) -> None:
        self.damaged = asyncio.Event()
        """Set when a call raises `IndexDamaged`."""

    async def prepare(self) -> None:
        for statement in _sql().create:
            await self._query(statement)

    async def drop(self) -> None:
        for statement in _sql().drop:
            await self._query(statement)

    async def seal(self) -> None:
        await self.put(0, {_SEAL: ()})

    async def is_sealed(self) -> bool:
        return bool(await self._query(_sql().holds, _SEAL))

    async def put(self, bank: int, documents: Mapping[int, Sequence[str]]) -> None:
        rows = [[memory, "".join(f" {bank}:{term}" for term in terms) + " "] for memory, terms in documents.items()]
        with self._noticing_damage():
            await connections.get("default").execute_many(_sql().put, rows)

    async def remove(self, memories: Collection[int]) -> None:
        await self._query(_sql().remove, json.dumps([*memories]))

    async def scrub(self) -> None:
        """Deleted terms linger in SQLite's index until its parts are merged."""
        for statement in _sql().scrub:
            await self._query(statement)

    async def missing(self, after: int, limit: int) -> list[int]:
        """Current memories that it does not hold."""
        return [memory for (memory,) in await self._query(_sql().missing, after, limit)]

    async def frequencies(self, banks: Sequence[int], terms: Collection[str]) -> dict[str, int]:
        """How many memories hold each term. Thousands may be a rough estimate."""
        sql = _sql()
        asked = [(_any_of(sql, banks, [term]), _beginnings(banks, term)) for term in terms]
        rows = await self._query(sql.frequencies, json.dumps(asked))
        return {term: count for term, (count,) in zip(terms, rows, strict=True)}

    async def best(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Of the memories that hold any of the terms. It takes time in proportion to their number."""
        sql = _sql()
        return await self._matching(sql.best, _any_of(sql, banks, terms), limit)

    async def newest(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Of the memories that hold all of the terms."""
        sql = _sql()
        return await self._matching(sql.newest, sql.both.join(_any_of(sql, banks, [term]) for term in terms), limit)

    async def documents(self, banks: Sequence[int], ids: Collection[int], places: Collection[int]) -> list[Document]:
        """The banks' current memories that have one of the ids or stand at one of the places."""
        rows = await self._query(_sql().documents, *(json.dumps([*values]) for values in (ids, places, banks)))
        return [Document(each, place, text, date.fromisoformat(day), terms) for each, place, text, day, terms in rows]

    async def _matching(self, sql: str, expression: str, limit: int) -> list[int]:
        return [memory for (memory,) in await self._query(sql, expression, limit)] if expression and limit else []

    async def _query(self, sql: str, *values: object) -> Sequence[Any]:
        with self._noticing_damage():
            return list((await connections.get("default").execute_query(sql, [*values]))[1])

    @contextmanager
    def _noticing_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OperationalError) as error:
            if not _SIGNS_OF_DAMAGE.search(str(error)):
                raise
            self.damaged.set()
            raise IndexDamaged from error


def _sql() -> FullTextDialect:
    return POSTGRES if connections.get("default").capabilities.dialect == "postgres" else SQLITE


def _beginnings(banks: Sequence[int], term: str) -> list[str]:
    return [f"{bank}:{term.removesuffix(ANY_ENDING)}" for bank in banks] if term.endswith(ANY_ENDING) else []


def _any_of(sql: FullTextDialect, banks: Sequence[int], terms: Collection[str]) -> str:
    each = [
        sql.term(f"{bank}:{term.removesuffix(ANY_ENDING)}", term.endswith(ANY_ENDING))
        for bank in banks
        for term in terms
    ]
    return f"({sql.either.join(each)})" if terms else ""
