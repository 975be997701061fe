"""What other features may use of ledger."""

from hub.features.ledger.models import Cause, EntryKind, LedgerEntry
from hub.features.ledger.service import Ledger, ledger_id_of

__all__ = ["Cause", "EntryKind", "Ledger", "LedgerEntry", "ledger_id_of"]
