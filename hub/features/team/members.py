"""Adds and removes members, and changes their roles, with no restart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import beginning, code_span
from hub.core.messages import Reply
from hub.core.turns import UNFINISHED, Role
from hub.engine.inbox.pairing import CODE_LIFETIME
from hub.engine.inbox.people import People
from hub.engine.outbox.outbox import Outbox
from hub.engine.policy.audit import Audit
from hub.engine.turns.outcome import Reason, stopped
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.run import TurnRun
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.models import Account, Pairing, Turn
from hub.store.transactions import atomic

_REMOVED_NOTICE = "The person who asked for this is no longer allowed to use the hub."


@dataclass(frozen=True)
class Member:
    """A member is an account on a chat platform that may use the hub."""

    account: str
    """Written as `channel:id`."""
    name: str
    role: Role
    source: str
    """Where the role comes from: "settings" or "paired"."""


def parse_role(word: str) -> Role:
    if word.lower() not in list(Role):
        raise InputError(f"There is no role {code_span(beginning(word, 40))}. Choose from: {', '.join(Role)}.")
    return Role(word.lower())


class Members:
    """This class adds and removes members. Those who are named in the settings can only be changed there."""

    def __init__(self, people: People, queue: TurnQueue, outbox: Outbox, audit: Audit, clock: Clock) -> None:
        self._people = people
        self._queue = queue
        self._outbox = outbox
        self._audit = audit
        self._clock = clock

    async def all(self) -> list[Member]:
        """Returns everyone who has a role on a chat platform."""
        accounts = await Account.all().select_related("person")
        names = {(account.channel, account.user): account.person.name for account in accounts}
        members = []
        for channel, user in sorted({*self._people.configured, *names}):
            role = self._people.role_of(channel, user)
            if role and channel not in LOCAL_CHANNELS:
                source = "settings" if (channel, user) in self._people.configured else "paired"
                members.append(Member(f"{channel}:{user}", names.get((channel, user), ""), role, source))
        return members

    async def waiting(self) -> list[Pairing]:
        """Returns the latest pairing of each person who waits to become a member."""
        latest = {(pairing.channel, pairing.user): pairing for pairing in await self._valid_pairings()}
        return list(latest.values())

    async def _valid_pairings(self) -> list[Pairing]:
        pairings = await Pairing.filter(at__gt=self._clock.now() - CODE_LIFETIME, used=False).order_by("at")
        return [pairing for pairing in pairings if not self._people.admits(pairing.channel, pairing.user)]

    @atomic
    async def accept(self, code: str, role: Role, by: str) -> Member:
        """Makes the person who was given the pairing code a member, and tells them so."""
        pairing = next((each for each in await self._valid_pairings() if each.code == code.upper()), None)
        if pairing is None:
            raise InputError("No pairing code like that is waiting. Ask the person to write to the bot again.")
        await Pairing.filter(channel=pairing.channel, user=pairing.user).update(used=True)
        await self._store_role(pairing.channel, pairing.user, pairing.name, role, by)
        welcome = Reply("You are let in. Write what you want done, or `!help`.")
        await self._outbox.put(f"pairing:{pairing.code}:accepted", pairing.address, welcome)
        return Member(f"{pairing.channel}:{pairing.user}", pairing.name, role, "paired")

    async def remove(self, account: str, by: str) -> None:
        """Removes the member and stops their turns. The newest is stopped first, so that none begins meanwhile."""
        await self.set_role(account, None, by)
        for turn in await Turn.filter(status__in=UNFINISHED, user=account.partition(":")[2]).order_by("-id"):
            if await self._asker_was_removed(turn):
                await self._queue.stop(turn, stopped(Reason.WITHDRAWN, _REMOVED_NOTICE))

    @atomic
    async def set_role(self, account: str, role: Role | None, by: str) -> None:
        channel, _, user = account.partition(":")
        if (channel, user) in self._people.configured:
            raise InputError(
                f"{code_span(account)} is named in config.toml, under `channels.{channel}`. Change it there."
            )
        if not self._people.admits(channel, user):
            raise InputError(
                f"{code_span(beginning(account, 80))} is not a member. `!people list` shows their accounts."
            )
        await self._store_role(channel, user, user, role, by)

    @asynccontextmanager
    async def refuse_removed_members(self, run: TurnRun) -> AsyncIterator[None]:
        """A turn wrapper for what `remove` cannot stop: a campaign's next turn, or a member deleted in the settings."""
        if await self._asker_was_removed(run.turn):
            raise InputError(_REMOVED_NOTICE)
        yield

    async def _asker_was_removed(self, turn: Turn) -> bool:
        if not turn.user or self._people.admits(turn.address.channel, turn.user):
            return False
        # The operator, and a member in the dashboard, ask for work on channels that are not their own.
        accounts = await Account.filter(person_id=turn.person, user=turn.user) if turn.person else []
        return bool(accounts) and not any(self._people.admits(each.channel, each.user) for each in accounts)

    async def _store_role(self, channel: str, user: str, name: str, role: Role | None, by: str) -> None:
        await self._people.grant(channel, user, name, role)
        await self._audit.record("role changed", account=f"{channel}:{user}", role=role or "none", by=by)
