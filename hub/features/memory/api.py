"""What other features and the command line may use of memory."""

from hub.features.memory.folders import EVERYWHERE
from hub.features.memory.http import number_in
from hub.features.memory.models import Proposal, ProposalState
from hub.features.memory.rights import is_own, may_read
from hub.features.memory.search.banks import Banks
from hub.features.memory.search.embedding_model import fetch_model
from hub.features.memory.search.lines import batches, read_lines
from hub.features.memory.search.models import BankKind
from hub.features.memory.search.standalone import standalone
from hub.features.memory.search.status import why_keywords_alone, why_never_vectors

__all__ = [
    "EVERYWHERE",
    "BankKind",
    "Banks",
    "Proposal",
    "ProposalState",
    "batches",
    "fetch_model",
    "is_own",
    "may_read",
    "number_in",
    "read_lines",
    "standalone",
    "why_keywords_alone",
    "why_never_vectors",
]
