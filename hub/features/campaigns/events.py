"""What campaigns publish."""

from dataclasses import dataclass

from hub.core.address import Address
from hub.core.events import Event


@dataclass(frozen=True, slots=True)
class CampaignChanged(Event):
    """A campaign has a new status. Its end is published only together with its report."""

    campaign: str
    address: Address
    status: str
