"""The results of a search."""

from dataclasses import dataclass
from datetime import datetime

from hub.features.memory.search.models import Memory

_ENOUGH_COVERAGE = 0.4
_ENOUGH_SIMILARITY = 0.45


@dataclass(frozen=True, slots=True)
class Hit:
    """A memory that a search found, with how well it matches."""

    memory: Memory
    score: float
    """The score orders the hits of one search. Scores of different searches cannot be compared."""
    coverage: float
    """The share of the query's words that the memory itself holds, from 0 to 1. Rare words count for more."""
    similarity: float = 0
    """The cosine similarity to the query. It is 0 if the memory is not among the nearest, or has no vector."""

    @property
    def is_match(self) -> bool:
        """Is false for a hit that was only the best available, or only stands near a match in its conversation."""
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
