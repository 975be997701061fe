"""`!people`, `!link` and `!bind`."""

from dataclasses import dataclass

from hub.core.clock import Clock
from hub.core.commands import Command
from hub.core.errors import InputError
from hub.core.markup import code_span, literal
from hub.core.turns import Asker, Audience, Role
from hub.engine.inbox.pairing import new_code
from hub.engine.inbox.people import People
from hub.engine.policy.audit import Audit
from hub.engine.turns.sessions import Sessions
from hub.features.team.members import Members, parse_role
from hub.settings.schema import Settings
from hub.store.models import Account
from hub.store.transactions import atomic

LINK_CODE_LIFETIME = 600
"""Seconds."""


@dataclass(frozen=True)
class _LinkCode:
    person: int
    expires: float
    """By the monotonic clock."""


class TeamCommands:
    """These chat commands manage members, link a person's accounts, and bind a chat to a workspace."""

    def __init__(
        self, members: Members, people: People, sessions: Sessions, settings: Settings, audit: Audit, clock: Clock
    ) -> None:
        self._members = members
        self._people = people
        self._sessions = sessions
        self._settings = settings
        self._audit = audit
        self._clock = clock
        self._link_codes: dict[str, _LinkCode] = {}

    def commands(self) -> list[Command]:
        people_usage = "[accept CODE [ROLE] | role ACCOUNT ROLE | remove ACCOUNT]"
        return [
            Command("people", "List members, or let one in", self._manage_people, people_usage, Role.OWNER),
            Command("link", "Join your accounts, so that memory follows you", self._link, "[CODE | off]"),
            Command("bind", "Tie this chat to a workspace", self._bind, "[NAME | off]", Role.OWNER),
        ]

    async def _manage_people(self, asker: Asker, arguments: str) -> str:
        match arguments.replace("`", "").split():
            case ["accept", code, *role] if len(role) < 2:
                member = await self._members.accept(code, parse_role(role[0]) if role else Role.ASKER, asker.name)
                return f"{literal(member.name)} ({code_span(member.account)}) is let in, with the role {member.role}."
            case ["role", account, role]:
                await self._members.set_role(account, parse_role(role), asker.name)
                return f"{code_span(account)} now has the role {role.lower()}."
            case ["remove", account]:
                await self._members.remove(account, asker.name)
                return f"{code_span(account)} is no longer allowed."
            case [] | ["list"]:
                return await self._listing(asker)
        raise InputError(
            "Write `!people`, `!people accept CODE [ROLE]`, `!people role ACCOUNT ROLE` or `!people remove ACCOUNT`."
        )

    async def _listing(self, asker: Asker) -> str:
        """Only owners may see who waits and with which code, so a shared chat gets just the number."""
        lines = [f"- {_account_label(each.account, each.name)}: {each.role}" for each in await self._members.all()]
        waiting = await self._members.waiting()
        if asker.audience is Audience.PRIVATE:
            lines += [
                f"- {_account_label(f'{each.channel}:{each.user}', each.name)}: waits, with the code `{each.code}`"
                for each in waiting
            ]
        elif waiting:
            lines.append(f"\nWaiting to be let in: {len(waiting)}. `!people` in a direct chat with me shows who.")
        return "\n".join(lines).strip() or "Nobody is allowed on a chat platform yet."

    async def _link(self, asker: Asker, code: str) -> str:
        """Whoever holds a code can read the private memory, so codes are neither given nor accepted in public."""
        code = code.strip("`")
        # This comes first, so that a code which was shown in public is used up.
        link = self._link_codes.pop(code.upper(), None)
        if asker.audience is not Audience.PRIVATE or asker.person is None:
            warning = " A code that was shown here no longer works." if code else ""
            raise InputError(f"Write `!link` in a direct chat with me.{warning}")
        if not code:
            code = self._new_link_code(asker.person)
            return f"Within ten minutes, write `!link {code}` to me from your other account. Give it to nobody else."
        if code.lower() == "off":
            return await self._unlink(asker)
        if link is None or link.expires < self._clock.monotonic():
            raise InputError("That code is wrong, used or too old. `!link` on your other account gives a new one.")
        await self._move_account(asker, link.person)
        return "Linked. This account now shares the other one's private memory, in place of its own."

    def _new_link_code(self, person: int) -> str:
        now = self._clock.monotonic()
        self._link_codes = {code: link for code, link in self._link_codes.items() if link.expires > now}
        code = new_code()
        self._link_codes[code] = _LinkCode(person, now + LINK_CODE_LIFETIME)
        return code

    async def _unlink(self, asker: Asker) -> str:
        if await Account.filter(person_id=asker.person).count() < 2:
            return "This account is not linked to another, so nothing has changed."
        await self._move_account(asker, None)
        return "This account is now on its own, with an empty private memory."

    @atomic
    async def _move_account(self, asker: Asker, person: int | None) -> None:
        """Makes the asker's account belong to that person. With None, it belongs to a new person."""
        await self._people.link(asker.address.channel, asker.user, asker.name, person)
        await self._audit.record("account linked", account=asker.account, person=person or "none")

    async def _bind(self, asker: Asker, name: str) -> str:
        workspaces = self._settings.workspaces
        usage = f"Write `!bind off`, or `!bind` and one of: {', '.join(f'`{each}`' for each in workspaces)}."
        if name in workspaces:
            await self._sessions.bind(asker.address, name)
        elif name.lower() == "off":
            await self._sessions.bind(asker.address, None)
        elif name:
            raise InputError(usage)
        bound = f"New sessions in this chat work in `{self._sessions.default_workspace(asker.address)}`."
        return bound if name else f"{bound} {usage}"


def _account_label(account: str, name: str) -> str:
    return f"{code_span(account)} {literal(name)}".strip()
