"""Works out what each prompt cost, from the running total that ACP reports for a session."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hub.execution.acp.lenient_json import Json, get_amount, get_str, get_value


@dataclass(frozen=True)
class CostRecord:
    """The stored state of a session's cost counter, in dollars, for the next process that resumes the session."""

    total: float = 0
    """The last total that was reported."""
    saved: float = 0
    """The total when the last process started, or ended cleanly. Claude goes back to it after a crash."""
    last_prompt: float = 0
    """What the latest prompt cost."""
    restarts: bool = False
    """Whether the counter has been seen to start again from zero after a clean end."""

    def write(self, file: Path, conversation: str) -> None:
        note = {conversation: self.total, "saved": self.saved, "last": self.last_prompt, "restarts": self.restarts}
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(".cost-new")
            draft.write_text(json.dumps(note))
            draft.replace(file)

    @classmethod
    def read(cls, file: Path, conversation: str) -> "CostRecord | None":
        """Reads the record, or returns None if the file is missing, broken or about another conversation."""
        try:
            note = json.loads(file.read_text())
        except (OSError, ValueError):
            return None
        total = get_amount(note, conversation)
        if total is None:
            return None
        saved = get_amount(note, "saved")
        return cls(
            total=total,
            saved=total if saved is None else saved,
            last_prompt=get_amount(note, "last") or 0,
            restarts=get_value(note, "restarts") is True,
        )


class RunningCost:
    """Turns a session's running total into amounts spent.

    In a new process the counter may go on from its last total, from the last total that the agent saved, or from
    zero, and ACP does not say which. A total rules out every starting point above it. Of those that are left, the
    one is taken by which this prompt's cost is most like the previous prompt's.
    """

    def __init__(self, earlier: CostRecord | None = None, keeps_total: bool = False) -> None:
        self.record = earlier or CostRecord()
        self._earlier = earlier
        self._keeps_total = keeps_total
        self._previous_prompt = self.record.last_prompt
        self._counted = 0.0
        """Dollars counted since the starting point."""
        self._reported = False
        """Whether this process has reported a total during a prompt."""
        self._first_prompt = True
        self._starts = {self.record.total, self.record.saved}
        """The totals from which the present prompt may be counting."""
        if not keeps_total:
            self._starts = {0} if self.record.restarts else self._starts | {0}

    def take_opening_total(self, update: Json) -> None:
        """Takes a total that comes before any prompt, which says where the counter starts."""
        total = _dollars(update)
        if total is not None:
            # Anything above the last known total was spent just before a crash, and is counted with the next prompt.
            self._starts = {min(total, self._earlier.total) if self._earlier else total}

    def begin_prompt(self) -> None:
        if self._reported:
            self._first_prompt = False
            self._starts = {self.record.total}
            self._counted = 0

    def advance(self, update: Json) -> float | None:
        """Returns the dollars spent since the last report.

        The amount is negative if this corrects the starting point.
        """
        total = _dollars(update)
        if total is None:
            return None
        if self._reported and total < self.record.total:
            self._first_prompt = True
            self._starts = {0}
            self._counted = 0
        self._starts = {start for start in self._starts if start <= total} or {0}
        start = self._likeliest_start(total)
        spent = total - start - self._counted
        self._counted = total - start
        self.record = CostRecord(
            total=total,
            saved=start if self._first_prompt else self.record.saved,
            last_prompt=self._counted or self.record.last_prompt,
            restarts=self.record.restarts or self._shows_a_restart(total),
        )
        self._reported = True
        return spent

    def end_cleanly(self) -> bool:
        """Notes that the agent has saved its total, and returns whether that changed the record."""
        if not self._reported or self.record.saved == self.record.total:
            return False
        self.record = replace(self.record, saved=self.record.total)
        return True

    def _likeliest_start(self, total: float) -> float:
        previous = self._previous_prompt
        # The bound keeps a wrong guess small: a long session is never charged its whole total again.
        lower = [start for start in sorted(self._starts, reverse=True) if total - start <= 2 * previous]
        return max([max(self._starts), *lower], key=lambda start: _likeness(total - start, previous))

    def _shows_a_restart(self, total: float) -> bool:
        if self._reported or self._keeps_total or not self._earlier:
            return False
        return total < self._earlier.saved


def _likeness(one: float, other: float) -> float:
    """Returns the ratio of the smaller amount to the larger, which is 1 for equal amounts."""
    return min(one, other) / max(one, other) if one and other else 0


def _dollars(update: Json) -> float | None:
    if get_str(update, "cost", "currency").upper() not in ("USD", ""):
        return None
    return get_amount(update, "cost", "amount")
