"""Limits the work of one analysis. Past any limit, the rest of the call counts as unresolved."""

from collections import Counter
from enum import Enum

MAX_CHARACTERS = 200_000
MAX_NESTING = 40
MAX_PATH = 4096
MAX_BRACE_WORDS = 1024
MAX_SCOPES = 16
"""This many possible states of the shell are followed separately. More are merged, and what differs becomes unknown."""
MAX_LOOP_VALUES = 64
"""When a loop has more values than this, those inside the workspace are analyzed as one."""


class UnresolvableError(Exception):
    """The command cannot be analyzed. The message is a clause that says why, such as `has an unclosed quote`."""


class WorkKind(Enum):
    """Each member is a kind of work. Its value holds the limit, and the unit that an error names."""

    COMMANDS = (4000, "commands")
    WORDS = (30_000, "words")
    TEXT = (4_000_000, "characters of parsing and expansion")
    READS = (200_000, "steps of parsing")
    ENTRIES = (20_000, "folder entries")


class AnalysisBudget:
    """This counts the work of one analysis, and raises `UnresolvableError` when a limit is passed."""

    def __init__(self) -> None:
        self._spent: Counter[WorkKind] = Counter()

    def left(self, kind: WorkKind) -> int:
        return kind.value[0] - self._spent[kind]

    def spend(self, kind: WorkKind, amount: int = 1) -> None:
        self._spent[kind] += amount
        limit, unit = kind.value
        if self._spent[kind] > limit:
            raise UnresolvableError(f"takes more than {limit:,} {unit} to judge")
