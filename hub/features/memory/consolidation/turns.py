"""How a pass's turn is told from all others."""

from hub.core.address import Address
from hub.core.turns import Asker, Origin
from hub.features.memory.search.models import Bank

CONSOLIDATE = "consolidate"
"""The turn's kind."""
_CHANNEL = "~memory"
"""No channel in the settings can have this name."""


def asker_for(pass_id: int, bank: Bank) -> Asker:
    address = Address(_CHANNEL, str(bank.id))
    return Asker(f"{_CHANNEL}:{pass_id}", address, name="memory", audience=bank.audience, origin=Origin.HUB)


def is_pass(address: Address) -> bool:
    return address.channel == _CHANNEL
