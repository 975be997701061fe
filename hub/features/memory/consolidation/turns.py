"""The kind of turn that a pass runs as, and how to recognise one."""

from hub.core.address import Address
from hub.core.toolcalls import Decision, Ruling, ToolCheck
from hub.core.turns import Asker, Origin
from hub.engine.turns.kinds import TurnData, TurnKind
from hub.features.memory.search.models import Bank
from hub.store.models import Session

CONSOLIDATE = TurnKind("consolidate", TurnData, TurnData)
"""A pass's turn. It has no payload, because the pass's row names the turn."""
_CHANNEL = "~memory"
"""No channel in the settings can have this name."""


def asker_for(pass_id: int, bank: Bank) -> Asker:
    """Returns the asker of a pass's turn. Its address is in no chat."""
    address = Address(_CHANNEL, str(bank.id))
    return Asker(f"{_CHANNEL}:{pass_id}", address, name="memory", audience=bank.audience, origin=Origin.HUB)


def is_pass(address: Address) -> bool:
    return address.channel == _CHANNEL


def is_pass_session(session: Session) -> bool:
    return is_pass(session.address)


async def deny_tools_in_passes(check: ToolCheck) -> Ruling | None:
    """Denies every tool call of a pass, because its prompt is full of stored text that may hold instructions."""
    if is_pass(check.asker.address):
        return Ruling(Decision.DENY, "a consolidation of memory uses no tools")
    return None
