"""Letting people in, and changing their roles, with no restart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hub.core.errors import InputError
from hub.core.markup import beginning, code_span
from hub.core.messages import Reply
from hub.core.turns import UNFINISHED, Role
from hub.engine.engine import Engine
from hub.engine.inbox.pairing import CODE_LIFETIME
from hub.engine.turns.outcome import Reason, stopped
from hub.engine.turns.run import TurnRun
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.models import Account, Pairing, Turn
from hub.store.transactions import atomic

_SHUT_OUT = "The person who asked for this is no longer allowed to use the hub."


@dataclass(frozen=True)
class Member:
    account: str
    """`channel:id`."""
    name: str
    role: Role
    source: str


def parse_role(word: str) -> Role:
    if word.lower() not in list(Role):
        raise InputError(f"There is no role {code_span(beginning(word, 40))}. Choose from: {', '.join(Role)}.")
    return Role(word.lower())


class Members:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._people = engine.people
        engine.turn_extensions.wrappers.append(self._only_for_members)

    async def listed(self) -> list[Member]:
        stored = {(each.channel, each.user): each.person.name for each in await Account.all().select_related("person")}
        return [
            Member(":".join(key), stored.get(key, ""), role, "settings" if key in self._people.configured else "paired")
            for key in sorted({*self._people.configured, *stored})
            if key[0] not in LOCAL_CHANNELS and (role := self._people.role_of(*key))
        ]

    async def waiting(self) -> list[Pairing]:
        """Each person once, with the code that they got last."""
        return list({(each.channel, each.user): each for each in await self._good_codes()}.values())

    async def _good_codes(self) -> list[Pairing]:
        pairings = await Pairing.filter(at__gt=self._engine.clock.now() - CODE_LIFETIME, used=False).order_by("at")
        return [each for each in pairings if not self._people.admits(each.channel, each.user)]

    @atomic
    async def accept(self, code: str, role: Role, by: str) -> Member:
        if not (pairing := next((each for each in await self._good_codes() if each.code == code.upper()), None)):
            raise InputError("No pairing code like that is waiting. Ask the person to write to the bot again.")
        await Pairing.filter(channel=pairing.channel, user=pairing.user).update(used=True)
        await self._change(pairing.channel, pairing.user, pairing.name, role, by)
        welcome = Reply("You are let in. Write what you want done, or `!help`.")
        await self._engine.outbox.put(f"pairing:{pairing.code}:accepted", pairing.address, welcome)
        return Member(f"{pairing.channel}:{pairing.user}", pairing.name, role, "paired")

    async def remove(self, account: str, by: str) -> None:
        """Shuts the account out, and ends its work. The newest goes first, so that none begins meanwhile."""
        await self.set_role(account, None, by)
        for turn in await Turn.filter(status__in=UNFINISHED, user=account.partition(":")[2]).order_by("-id"):
            if await self._is_shut_out(turn):
                await self._engine.queue.stop(turn, stopped(Reason.WITHDRAWN, _SHUT_OUT))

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
        await self._change(channel, user, user, role, by)

    @asynccontextmanager
    async def _only_for_members(self, run: TurnRun) -> AsyncIterator[None]:
        """For what `remove` does not see: a campaign's next turn, or someone taken out of the settings."""
        if await self._is_shut_out(run.turn):
            raise InputError(_SHUT_OUT)
        yield

    async def _is_shut_out(self, turn: Turn) -> bool:
        if not turn.user or self._people.admits(turn.address.channel, turn.user):
            return False
        # The operator, and a member in the dashboard, ask for work on channels that are not their own.
        accounts = await Account.filter(person_id=turn.person, user=turn.user) if turn.person else []
        return bool(accounts) and not any(self._people.admits(each.channel, each.user) for each in accounts)

    async def _change(self, channel: str, user: str, name: str, role: Role | None, by: str) -> None:
        await self._people.grant(channel, user, name, role)
        await self._engine.audit.record("role changed", account=f"{channel}:{user}", role=role or "none", by=by)
