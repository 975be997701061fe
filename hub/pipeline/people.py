"""Who is allowed, and which person an account belongs to."""

from hub.settings.channels import ChannelSettings
from hub.settings.loading import LOCAL_CHANNELS
from hub.settings.schema import Settings
from hub.store.models import Account, Person
from hub.store.transactions import atomic


class People:
    def __init__(self, settings: Settings) -> None:
        self._allowed = {name: _allowed(channel) for name, channel in settings.channels.items()}
        self._known: dict[tuple[str, str], int] = {}

    def admits(self, channel: str, user: str) -> bool:
        return user in self._allowed.get(channel, ())

    async def person_of(self, channel: str, user: str, name: str) -> int:
        """The local channels share the operator's one account."""
        account = (LOCAL_CHANNELS[0] if channel in LOCAL_CHANNELS else channel, user)
        if account not in self._known:
            self._known[account] = await _find_or_add(*account, name)
        return self._known[account]


def _allowed(channel: ChannelSettings) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, channel.allow)))


@atomic
async def _find_or_add(channel: str, user: str, name: str) -> int:
    account = await Account.get_or_none(channel=channel, user=user) or await Account.create(
        channel=channel, user=user, person=await Person.create(name=name)
    )
    return account.person_id
