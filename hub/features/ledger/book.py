"""A session's or a campaign's work ledger: what it is after, where it stands, and what was tried in vain."""

from collections.abc import Awaitable

from hub.core.clock import Clock
from hub.core.markup import shorten, storable
from hub.core.redaction import Redactor
from hub.features.ledger.models import Cause, EntryKind, LedgerEntry
from hub.store.models import Session

LONGEST_ENTRY = 500
_READ = 300
_SHOWN = {
    EntryKind.GOAL: ("Goal", 1),
    EntryKind.PHASE: ("Phase", 8),
    EntryKind.NEXT_STEP: ("Next step", 1),
    EntryKind.REJECTED: ("Tried and rejected", 8),
    EntryKind.ARTIFACT: ("Artifact", 8),
}
"""Each kind's label, and how many of its latest entries a summary holds."""


def book_of(session: Session) -> str:
    return session.checkout.campaign or session.id


def _subject(entry: LedgerEntry) -> object:
    """An entry replaces older ones on its subject. An agent is in one phase, and a campaign in several at once."""
    if entry.kind is not EntryKind.PHASE:
        return entry.id
    return None if entry.by_agent else entry.text.rpartition(": ")[0]


class Ledger:
    def __init__(self, redactor: Redactor, clock: Clock) -> None:
        self._redactor = redactor
        self._clock = clock

    async def write(
        self,
        book: str,
        kind: EntryKind,
        text: str,
        reason: str = "",
        cause: Cause | None = None,
        by_agent: bool = False,
    ) -> LedgerEntry:
        text, reason = (shorten(self._redactor.mask(storable(each)), LONGEST_ENTRY) for each in (text, reason))
        return await LedgerEntry.create(
            book=book, kind=kind, text=text, reason=reason, cause=cause, by_agent=by_agent, at=self._clock.now()
        )

    async def summary(self, book: str) -> list[str]:
        """Plain lines."""
        entries = await _latest(book)
        if len(entries) == _READ:
            entries += await LedgerEntry.filter(book=book, kind=EntryKind.GOAL).order_by("-id").limit(1)
        lines = []
        for kind, (label, count) in _SHOWN.items():
            latest: dict[object, LedgerEntry] = {}
            for entry in entries:
                if entry.kind is kind:
                    latest.setdefault(_subject(entry), entry)
            for entry in reversed([*latest.values()][:count]):
                why = ": ".join(filter(None, [entry.cause, entry.reason]))
                lines.append(f"{label}: {entry.text}" + (f" ({why})" if why else ""))
        return lines


def _latest(book: str) -> Awaitable[list[LedgerEntry]]:
    return LedgerEntry.filter(book=book).order_by("-id").limit(_READ)
