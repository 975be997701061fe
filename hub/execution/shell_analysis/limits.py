"""How much work one assessment may take. Past any limit, the rest of the call is unresolved."""

from collections import Counter
from enum import Enum

MAX_CHARACTERS = 200_000
MAX_NESTING = 40
MAX_PATH = 4096
MAX_BRACE_WORDS = 1024
MAX_SCOPES = 16
"""Possible states of the shell that are followed apart. More are merged, and what differs becomes unknown."""
MAX_LOOP_VALUES = 64
"""More names than this in a loop are judged together."""


class UnresolvableError(Exception):
    """The text is a clause that says why, such as `has an unclosed quote`."""


class AnalysisBudget(Enum):
    COMMANDS = (4000, "commands")
    WORDS = (30_000, "words")
    TEXT = (4_000_000, "characters of parsing and expansion")
    READS = (200_000, "steps of parsing")
    ENTRIES = (20_000, "folder entries")


class Budget:
    def __init__(self) -> None:
        self._spent: Counter[AnalysisBudget] = Counter()

    def left(self, work: AnalysisBudget) -> int:
        return work.value[0] - self._spent[work]

    def spend(self, work: AnalysisBudget, amount: int = 1) -> None:
        self._spent[work] += amount
        limit, unit = work.value
        if self._spent[work] > limit:
            raise UnresolvableError(f"takes more than {limit:,} {unit} to judge")
