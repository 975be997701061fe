"""`!people`, `!link` and `!bind`."""

from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.markup import code_span, literal
from hub.core.turns import Asker, Audience, Role
from hub.engine.engine import Engine
from hub.engine.inbox.pairing import new_code
from hub.features.team.members import Members, parse_role
from hub.store.models import Account
from hub.store.transactions import atomic

LINK_CODE_LIFETIME = 600


class TeamCommands:
    def __init__(self, engine: Engine, members: Members) -> None:
        self._engine = engine
        self._members = members
        self._link_codes: dict[str, tuple[int, float]] = {}
        arguments = "[accept CODE [ROLE] | role ACCOUNT ROLE | remove ACCOUNT]"
        engine.commands.add(
            Command("people", "List members, or let one in", self._people, arguments, Role.OWNER),
            Command("link", "Join your accounts, so that memory follows you", self._link, "[CODE | off]"),
            Command("bind", "Tie this chat to a workspace", self._bind, "[NAME | off]", Role.OWNER),
            topic=Topic.TEAM,
        )

    async def _people(self, asker: Asker, arguments: str) -> str:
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
        """Who has knocked, and with what code, is for owners' eyes only."""
        lines = [f"- {_named(each.account, each.name)}: {each.role}" for each in await self._members.listed()]
        waiting = await self._members.waiting()
        if asker.audience is Audience.PRIVATE:
            lines += [
                f"- {_named(f'{each.channel}:{each.user}', each.name)}: waits, with the code `{each.code}`"
                for each in waiting
            ]
        elif waiting:
            lines.append(f"\nWaiting to be let in: {len(waiting)}. `!people` in a direct chat with me shows who.")
        return "\n".join(lines).strip() or "Nobody is allowed on a chat platform yet."

    async def _link(self, asker: Asker, code: str) -> str:
        """Whoever holds the code reads the private memory, so it is neither given nor taken in public."""
        now = self._engine.clock.monotonic()
        code = code.strip("`")
        person, expiry = self._link_codes.pop(code.upper(), (None, 0))
        if asker.audience is not Audience.PRIVATE or asker.person is None:
            spoilt = " A code that was shown here no longer works." if code else ""
            raise InputError(f"Write `!link` in a direct chat with me.{spoilt}")
        if not code:
            self._link_codes = {each: entry for each, entry in self._link_codes.items() if entry[1] > now}
            self._link_codes[code := new_code()] = asker.person, now + LINK_CODE_LIFETIME
            return f"Within ten minutes, write `!link {code}` to me from your other account. Give it to nobody else."
        if code.lower() != "off" and expiry < now:
            raise InputError("That code is wrong, used or too old. `!link` on your other account gives a new one.")
        if not person and await Account.filter(person_id=asker.person).count() < 2:
            return "This account is not linked to another, so nothing has changed."
        await self._join(asker, person)
        if person:
            return "Linked. This account now shares the other one's private memory, in place of its own."
        return "This account is now on its own, with an empty private memory."

    @atomic
    async def _join(self, asker: Asker, person: int | None) -> None:
        await self._engine.people.link(asker.address.channel, asker.user, asker.name, person)
        await self._engine.audit.record("account linked", account=asker.account, person=person or "none")

    async def _bind(self, asker: Asker, name: str) -> str:
        workspaces = self._engine.settings.workspaces
        usage = f"Write `!bind off`, or `!bind` and one of: {', '.join(f'`{each}`' for each in workspaces)}."
        if name in workspaces or name.lower() == "off":
            await self._engine.sessions.bind(asker.address, name if name in workspaces else None)
        elif name:
            raise InputError(usage)
        bound = f"New sessions in this chat work in `{self._engine.sessions.default_workspace(asker.address)}`."
        return bound if name else f"{bound} {usage}"


def _named(account: str, name: str) -> str:
    return f"{code_span(account)} {literal(name)}".strip()
