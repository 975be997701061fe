"""The full-text index. All of recall's SQLite-only SQL is here.

No trigger or migration knows the table: it is written with the rows that it mirrors, and made anew where it is missing.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from tortoise import connections

# The number changes with the way in which terms are made, and the index is then rebuilt.
_TABLE = "memory_terms_1"
ANY_ENDING = "*"
"""After a term, it stands for all that begin so."""
END_OF_TEXT = "-"
"""Stands between the terms of the text, which are in order, and the others."""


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

    async def prepare(self) -> None:
        await _query(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {_TABLE} USING fts5(terms, tokenize=\"ascii tokenchars '.:+#@-'\")"
        )

    async def drop(self) -> None:
        await _query(f"DROP TABLE IF EXISTS {_TABLE}")

    async def put(self, bank: int, documents: Mapping[int, Sequence[str]]) -> None:
        rows = [[memory, "".join(f" {bank}:{term}" for term in terms) + " "] for memory, terms in documents.items()]
        await connections.get("default").execute_many(f"REPLACE INTO {_TABLE} (rowid, terms) VALUES (?, ?)", rows)

    async def remove(self, memories: Collection[int]) -> None:
        await _query(f"DELETE FROM {_TABLE} WHERE rowid IN (SELECT value FROM json_each(?))", json.dumps([*memories]))

    async def scrub(self) -> None:
        """Deleted terms linger in the index until its parts are merged."""
        await _query("PRAGMA secure_delete=ON")
        await _query(f"INSERT INTO {_TABLE} ({_TABLE}) VALUES ('optimize')")

    async def missing(self, after: int, limit: int) -> list[int]:
        """Current memories that it does not hold."""
        rows = await _query(
            "SELECT id FROM memories WHERE id > ? AND superseded_at IS NULL AND NOT EXISTS "
            f"(SELECT 1 FROM {_TABLE}_docsize AS held WHERE held.id = memories.id) ORDER BY id LIMIT ?",
            after,
            limit,
        )
        return [memory for (memory,) in rows]

    async def frequencies(self, banks: Sequence[int], terms: Collection[str]) -> dict[str, int]:
        """How many memories hold each term."""
        rows = await _query(
            f"SELECT (SELECT count(*) FROM {_TABLE} WHERE {_TABLE} MATCH asked.value) FROM json_each(?) AS asked",
            json.dumps([_any_of(banks, [term]) for term in terms]),
        )
        return {term: count for term, (count,) in zip(terms, rows, strict=True)}

    async def best(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Of the memories that hold any of the terms. It takes time in proportion to their number."""
        return await self._matching(_any_of(banks, terms), "rank, rowid DESC", limit)

    async def newest(self, banks: Sequence[int], terms: Collection[str], limit: int) -> list[int]:
        """Of the memories that hold all of the terms."""
        return await self._matching(" AND ".join(_any_of(banks, [term]) for term in terms), "rowid DESC", limit)

    async def documents(self, banks: Sequence[int], ids: Collection[int], places: Collection[int]) -> list[Document]:
        """The banks' current memories that have one of the ids or stand at one of the places."""
        listed = "IN (SELECT value FROM json_each(?))"
        rows = await _query(
            "SELECT id, place, key || ' ' || text, substr(at, 1, 10), replace(terms, ' ' || bank_id || ':', ' ') "
            f"FROM memories CROSS JOIN {_TABLE} ON {_TABLE}.rowid = id "
            f"WHERE (id {listed} OR place {listed}) AND +bank_id {listed}",
            *(json.dumps([*values]) for values in (ids, places, banks)),
        )
        return [Document(each, place, text, date.fromisoformat(day), terms) for each, place, text, day, terms in rows]

    async def _matching(self, expression: str, order: str, limit: int) -> list[int]:
        sql = f"SELECT rowid FROM {_TABLE} WHERE {_TABLE} MATCH ? ORDER BY {order} LIMIT ?"
        return [memory for (memory,) in await _query(sql, expression, limit)] if expression else []


def _any_of(banks: Sequence[int], terms: Collection[str]) -> str:
    """A term never holds a quotation mark, so nothing in it can be an operator."""
    quoted = (f'"{bank}:{term}"'.replace(f'{ANY_ENDING}"', '"*') for bank in banks for term in terms)
    return f"({' OR '.join(quoted)})" if terms else ""


async def _query(sql: str, *values: object) -> Sequence[Any]:
    return list((await connections.get("default").execute_query(sql, [*values]))[1])
