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
"""This suffix makes a term match every term that begins with it."""
END_OF_TEXT = "-"
"""This term separates the terms of the text, which are in order, from the extra ones."""
_COMPLETE_MARKER = 0
"""An empty document with this id marks the index as complete. It is lost whenever the index is."""
_SIGNS_OF_DAMAGE = re.compile("malformed|vtable constructor failed|fts5|SQL logic error")


class IndexDamaged(NightdeskError):
    """The full-text index cannot be read. Raising this also starts its repair."""

    def __init__(self) -> None:
        super().__init__(
            "Memory's search index is damaged, and is being rebuilt. No memory is lost: try again shortly."
        )


@dataclass(frozen=True)
class Document:
    """A memory as the full-text index holds it."""

    id: int
    place: int | None
    text: str
    day: date
    terms: str
    """Its terms, with a space before and after each."""

    @cached_property
    def length(self) -> int:
        """Counts the terms of the text itself, without the extra terms behind it."""
        return self.terms.count(" ", 0, self.terms.find(f" {END_OF_TEXT} "))


class FullText:
    """Reads and writes the full-text table.

    Each term is stored behind its bank's id, so that the words of one bank do not affect the ranking in another.
    """

    def __init__(self) -> None:
        self.damaged = asyncio.Event()
        """Set when a call raises `IndexDamaged`."""

    async def prepare(self) -> None:
        for statement in _sql().create:
            await self._query(statement)

    async def drop(self) -> None:
        for statement in _sql().drop:
            await self._query(statement)

    async def mark_complete(self) -> None:
        await self.put(0, {_COMPLETE_MARKER: ()})

    async def is_complete(self) -> bool:
        return bool(await self._query(_sql().holds, _COMPLETE_MARKER))

    async def put(self, bank: int, documents: Mapping[int, Sequence[str]]) -> None:
        """Stores the terms of each memory, replacing any that it had."""
        rows = [[memory, "".join(f" {bank}:{term}" for term in terms) + " "] for memory, terms in documents.items()]
        with self._detecting_damage():
            await connections.get("default").execute_many(_sql().put, rows)

    async def remove(self, memories: Collection[int]) -> None:
        await self._query(_sql().remove, json.dumps([*memories]))

    async def scrub(self) -> None:
        """Merges the parts of SQLite's index, because deleted terms stay in the file until then."""
        for statement in _sql().scrub:
            await self._query(statement)

    async def missing(self, after: int, limit: int) -> list[int]:
        """Returns the ids above `after` of current memories that the index lacks."""
        return [memory for (memory,) in await self._query(_sql().missing, after, limit)]

    async def frequencies(self, banks: Sequence[int], terms: Collection[str]) -> dict[str, int]:
        """Counts the memories that contain each term. A count in the thousands may be a rough estimate."""
        sql = _sql()
        asked = [(_any_of(sql, banks, [term]), _prefixes(banks, term)) for term in terms]
        rows = await self._query(sql.frequencies, json.dumps(asked))
        return {term: count for term, (count,) in zip(terms, rows, strict=True)}

    async def best(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Returns the best-ranked memories that contain any of the terms. Its time grows with the number of matches."""
        sql = _sql()
        return await self._matching(sql.best, _any_of(sql, banks, terms), limit)

    async def newest(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Returns the newest memories that contain all of the terms."""
        sql = _sql()
        return await self._matching(sql.newest, sql.both.join(_any_of(sql, banks, [term]) for term in terms), limit)

    async def documents(self, banks: Sequence[int], ids: Collection[int], places: Collection[int]) -> list[Document]:
        """Returns the banks' current memories that have one of the ids, or are at one of the places."""
        rows = await self._query(_sql().documents, *(json.dumps([*values]) for values in (ids, places, banks)))
        return [Document(each, place, text, date.fromisoformat(day), terms) for each, place, text, day, terms in rows]

    async def _matching(self, sql: str, expression: str, limit: int) -> list[int]:
        return [memory for (memory,) in await self._query(sql, expression, limit)] if expression and limit else []

    async def _query(self, sql: str, *values: object) -> Sequence[Any]:
        with self._detecting_damage():
            return list((await connections.get("default").execute_query(sql, [*values]))[1])

    @contextmanager
    def _detecting_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OperationalError) as error:
            if not _SIGNS_OF_DAMAGE.search(str(error)):
                raise
            self.damaged.set()
            raise IndexDamaged from error


def _sql() -> FullTextDialect:
    return POSTGRES if connections.get("default").capabilities.dialect == "postgres" else SQLITE


def _prefixes(banks: Sequence[int], term: str) -> list[str]:
    """Returns the stored prefixes that a term with `ANY_ENDING` stands for, and nothing for another term."""
    return [f"{bank}:{term.removesuffix(ANY_ENDING)}" for bank in banks] if term.endswith(ANY_ENDING) else []


def _any_of(sql: FullTextDialect, banks: Sequence[int], terms: Collection[str]) -> str:
    """Builds a search expression that matches any of the terms in any of the banks."""
    each = [
        sql.term(f"{bank}:{term.removesuffix(ANY_ENDING)}", term.endswith(ANY_ENDING))
        for bank in banks
        for term in terms
    ]
    return f"({sql.either.join(each)})" if terms else ""
