"""Writes and summarises ledgers. A ledger says what the work is for, where it stands, and what was tried in vain."""

from hub.core.clock import Clock
from hub.core.markup import shorten, storable
from hub.core.redaction import Redactor
from hub.features.ledger.models import Cause, EntryKind, LedgerEntry
from hub.store.models import Session

LONGEST_ENTRY = 500
_MOST_ENTRIES_READ = 300
_SUMMARY_SECTIONS = {
    EntryKind.GOAL: ("Goal", 1),
    EntryKind.PHASE: ("Phase", 8),
    EntryKind.NEXT_STEP: ("Next step", 1),
    EntryKind.REJECTED: ("Tried and rejected", 8),
    EntryKind.ARTIFACT: ("Artifact", 8),
}
"""Each kind's label, and how many of its latest entries a summary holds."""


def ledger_id_of(session: Session) -> str:
    """The id of a session's ledger. All the sessions of a campaign share the campaign's."""
    return session.checkout.campaign or session.id


class Ledger:
    """Reads and writes the work ledgers of all sessions and campaigns."""

    def __init__(self, redactor: Redactor, clock: Clock) -> None:
        self._redactor = redactor
        self._clock = clock

    async def write(
        self,
        ledger_id: str,
        kind: EntryKind,
        text: str,
        reason: str = "",
        cause: Cause | None = None,
        by_agent: bool = False,
    ) -> LedgerEntry:
        return await LedgerEntry.create(
            book=ledger_id,
            kind=kind,
            text=self._clean(text),
            reason=self._clean(reason),
            cause=cause,
            by_agent=by_agent,
            at=self._clock.now(),
        )

    async def summary(self, ledger_id: str) -> list[str]:
        """The latest entries of each kind, as lines of plain text."""
        newest_first = LedgerEntry.filter(book=ledger_id).order_by("-id")
        entries = await newest_first.limit(_MOST_ENTRIES_READ)
        if len(entries) == _MOST_ENTRIES_READ:
            # The goal may be older than all of these.
            entries += await newest_first.filter(kind=EntryKind.GOAL).limit(1)
        lines = []
        for kind, (label, count) in _SUMMARY_SECTIONS.items():
            current = _without_replaced([entry for entry in entries if entry.kind is kind])
            lines += [_summary_line(label, entry) for entry in reversed(current[:count])]
        return lines

    def _clean(self, text: str) -> str:
        return shorten(self._redactor.mask(storable(text)), LONGEST_ENTRY)


def _without_replaced(newest_first: list[LedgerEntry]) -> list[LedgerEntry]:
    """Keeps only the newest entry on each subject."""
    by_subject: dict[object, LedgerEntry] = {}
    for entry in newest_first:
        by_subject.setdefault(_subject(entry), entry)
    return list(by_subject.values())


def _subject(entry: LedgerEntry) -> object:
    """Only entries about phases share subjects, and so replace each other."""
    if entry.kind is not EntryKind.PHASE:
        return entry.id
    if entry.by_agent:
        # An agent is in one phase at a time.
        return None
    # A campaign is in several phases at once. Its entries read "NAME: STATUS".
    return entry.text.rpartition(": ")[0]


def _summary_line(label: str, entry: LedgerEntry) -> str:
    explanation = ": ".join(filter(None, [entry.cause, entry.reason]))
    if explanation:
        return f"{label}: {entry.text} ({explanation})"
    return f"{label}: {entry.text}"
