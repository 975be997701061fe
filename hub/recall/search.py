"""Finds memories by their words."""

from collections.abc import Sequence

from hub.recall.english import STOP_WORDS
from hub.recall.hits import Hit
from hub.recall.keywords import Keywords
from hub.recall.terms import fold, tokens
from hub.store.models import Bank, Memory

TURN_PATIENCE = 0.3


class Search:
    def __init__(self, keywords: Keywords) -> None:
        self._keywords = keywords

    async def run(self, banks: Sequence[Bank], query: str, limit: int, patience: float) -> list[Hit]:
        terms = {
            part for token in tokens(query[:2000]) if fold(token.written) not in STOP_WORDS for part in token.parts
        }
        ids = await self._keywords.best([bank.id for bank in banks], terms, limit)
        rows, documents = await Memory.in_bulk(ids, "id"), await self._keywords.documents(ids)
        shares = {each: sum(f" {term} " in held for term in terms) / len(terms) for each, held in documents.items()}
        return [Hit(rows[each], shares[each], shares[each]) for each in ids if each in shares]
