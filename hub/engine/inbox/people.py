"""Who is allowed, in what role, and which person an account belongs to."""

import secrets
from collections.abc import Awaitable

from hub.core.events import Events, MemberRemoved
from hub.core.turns import Role
from hub.settings.channels import ChannelSettings
from hub.settings.loading import LOCAL_CHANNELS
from hub.settings.schema import Settings
from hub.store.models import Account, Person
from hub.store.transactions import after_commit, atomic

AccountKey = tuple[str, str]
"""The channel, and the person's id on it."""


class People:
    def __init__(self, settings: Settings, events: Events) -> None:
        self._settings = settings
        self._events = events
        self.configured = _configured_roles(settings)
        self._granted: dict[AccountKey, Role] = {}
        self._persons: dict[AccountKey, int] = {}

    async def start(self) -> None:
        granted = await Account.filter(role__isnull=False, channel__in=list(self._settings.channels))
        self._granted = {(account.channel, account.user): account.role for account in granted}
        for account in await Account.filter(membership__isnull=False):
            if not self.admits(account.channel, account.user):
                await self._end_membership(account.channel, account.user)

    async def reload(self) -> None:
        """Takes the roles from the settings again."""
        before = self.configured
        self.configured = _configured_roles(self._settings)
        for channel, user in before:
            if not self.admits(channel, user):
                await self._end_membership(channel, user)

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
        if not role and key not in self.configured:
            await self._end_membership(channel, user)

    @atomic
    async def membership_of(self, channel: str, user: str, name: str) -> str | None:
        """An id that holds until the account is removed, and is never given again. None for a stranger."""
        if not self.admits(channel, user):
            return None
        account = await self._account((channel, user), name)
        if not account.membership:
            account.membership = secrets.token_hex(16)
            await account.save(update_fields=["membership"])
        return account.membership

    async def has_membership(self, channel: str, user: str, membership: str) -> bool:
        return await Account.exists(channel=channel, user=user, membership=membership)

    async def _end_membership(self, channel: str, user: str) -> None:
        await Account.filter(channel=channel, user=user).update(membership=None)
        after_commit(lambda: self._events.publish(MemberRemoved(channel, user)))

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


def _configured_roles(settings: Settings) -> dict[AccountKey, Role]:
    return {(name, user): role for name, channel in settings.channels.items() for user, role in _roles(channel).items()}


def _roles(channel: ChannelSettings) -> dict[str, Role]:
    """Where no owner is named, everyone who may approve is one."""
    lists = (
        (channel.allow, Role.APPROVER if channel.owners else Role.OWNER),
        (channel.askers, Role.ASKER),
        (channel.owners, Role.OWNER),
    )
    return {user.strip(): role for users, role in lists for user in users if user.strip()}


def _stored_account(channel: str, user: str) -> Awaitable[Account | None]:
    return Account.get_or_none(channel=channel, user=user)
