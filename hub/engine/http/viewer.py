"""Who is calling the API, and whose work they may see."""

from dataclasses import dataclass

from hub.core.turns import Asker, Audience, Role
from hub.settings.loading import LOCAL_CHANNELS, OPERATOR


@dataclass(frozen=True, slots=True)
class Viewer:
    """With no arguments, the operator."""

    channel: str = LOCAL_CHANNELS[0]
    user: str = OPERATOR
    name: str = OPERATOR
    role: Role = Role.OWNER
    person: int | None = None

    @property
    def is_operator(self) -> bool:
        return self.channel in LOCAL_CHANNELS

    @property
    def account(self) -> str:
        return "api" if self.is_operator else f"{self.channel}:{self.user}"

    def has(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def sees(self, asker: Asker) -> bool:
        """A member sees their own work, and what was asked in a shared chat."""
        is_shared = asker.audience is Audience.SHARED and asker.address.channel not in LOCAL_CHANNELS
        return self.is_operator or is_shared or (asker.person is not None and asker.person == self.person)
