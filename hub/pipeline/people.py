"""Who is allowed, in what role, and which person an account belongs to."""

from collections.abc import Awaitable

from hub.core.turns import Role
from hub.settings.channels import ChannelSettings
from hub.settings.loading import LOCAL_CHANNELS
from hub.settings.schema import Settings
from hub.store.models import Account, Person
from hub.store.prepared import prepared
from hub.store.transactions import after_commit, atomic

AccountKey = tuple[str, str]
"""The channel, and the person's id on it."""


class People:
    def __init__(self, settings: Settings) -> None:
        self.configure(settings)
        self._granted: dict[AccountKey, Role] = {}
        self._persons: dict[AccountKey, int] = {}

    def configure(self, settings: Settings) -> None:
        self.configured = {
            (name, user): role for name, channel in settings.channels.items() for user, role in _roles(channel).items()
        }

    async def start(self) -> None:
        granted = await Account.filter(role__isnull=False)
        self._granted = {(account.channel, account.user): account.role for account in granted}

    def role_of(self, channel: str, user: str) -> Role | None:
        """The settings come before what was granted in chat. None is a stranger."""
        return self.configured.get((channel, user)) or self._granted.get((channel, user))

    def admits(self, channel: str, user: str) -> bool:
        return self.role_of(channel, user) is not None

    async def person_of(self, channel: str, user: str, name: str) -> int:
        if (key := _stored_key(channel, user)) in self._persons:
            return self._persons[key]
        person = (await self._account(key, name)).person_id
        after_commit(lambda: self._persons.__setitem__(key, person))
        return person

    @atomic
    async def grant(self, channel: str, user: str, name: str, role: Role | None) -> None:
        key = (channel, user)
        await Account.filter(id=(await self._account(key, name)).id).update(role=role)
        after_commit(lambda: self._granted.__setitem__(key, role) if role else self._granted.pop(key, None))

    @atomic
    async def link(self, channel: str, user: str, name: str, person: int | None) -> None:
        """Makes the account that person's, or with None a new person's."""
        key = _stored_key(channel, user)
        person = person or (await Person.create(name=name)).id
        await Account.filter(id=(await self._account(key, name)).id).update(person_id=person)
        after_commit(lambda: self._persons.pop(key, None))

    @atomic
    async def _account(self, key: AccountKey, name: str) -> Account:
        return await _stored_account(*key) or await Account.create(
            channel=key[0], user=key[1], person=await Person.create(name=name)
        )


def _stored_key(channel: str, user: str) -> AccountKey:
    """The local channels share the operator's one account."""
    return LOCAL_CHANNELS[0] if channel in LOCAL_CHANNELS else channel, user


def _roles(channel: ChannelSettings) -> dict[str, Role]:
    """Where no owner is named, everyone who may approve is one."""
    lists = (
        (channel.allow, Role.APPROVER if channel.owners else Role.OWNER),
        (channel.askers, Role.ASKER),
        (channel.owners, Role.OWNER),
    )
    return {user.strip(): role for users, role in lists for user in users if user.strip()}


@prepared
def _stored_account(channel: str, user: str) -> Awaitable[Account | None]:
    return Account.get_or_none(channel=channel, user=user)
