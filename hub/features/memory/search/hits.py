"""What a search gives."""

from dataclasses import dataclass
from datetime import datetime

from hub.features.memory.search.models import Memory

_ENOUGH_COVERAGE = 0.4
_ENOUGH_SIMILARITY = 0.45


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float
    """It orders the hits of one search, and means nothing beside another's."""
    coverage: float
    """The share of the query's words that the memory itself holds, from 0 to 1. Rare words count for more."""
    similarity: float = 0
    """The cosine between it and the query. 0 where it is not among the nearest, or there are no vectors."""

    @property
    def is_match(self) -> bool:
        """False for what was only the best to be had, or stands near a match in its conversation."""
        return self.coverage >= _ENOUGH_COVERAGE or self.similarity >= _ENOUGH_SIMILARITY

    @property
    def id(self) -> int:
        return int(self.memory.id)

    @property
    def text(self) -> str:
        return self.memory.wording

    @property
    def date(self) -> datetime:
        return self.memory.at

    @property
    def source(self) -> str:
        return self.memory.source
