"""What other features may use of ledger."""

from hub.features.ledger.book import Ledger, book_of
from hub.features.ledger.models import Cause, EntryKind, LedgerEntry

__all__ = ["Cause", "EntryKind", "Ledger", "LedgerEntry", "book_of"]
