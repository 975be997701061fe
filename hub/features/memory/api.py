"""What other features may use of memory."""

from hub.features.memory.folders import EVERYWHERE
from hub.features.memory.http import BANK, number_in
from hub.features.memory.models import Pass, Proposal, ProposalState
from hub.features.memory.rights import is_own, may_read
from hub.features.memory.search.banks import Banks
from hub.features.memory.search.models import Bank, BankKind
from hub.features.memory.search.status import why_keywords_alone

__all__ = [
    "BANK",
    "EVERYWHERE",
    "Bank",
    "BankKind",
    "Banks",
    "Pass",
    "Proposal",
    "ProposalState",
    "is_own",
    "may_read",
    "number_in",
    "why_keywords_alone",
]
