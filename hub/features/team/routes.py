"""Members over HTTP."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from hub.core.turns import Role
from hub.engine.http.routing import Call, Route
from hub.features.team.members import Member, Members
from hub.settings.loading import OPERATOR


class NewRole(BaseModel):
    """This request gives a person a role."""

    role: Role = Role.ASKER


@dataclass(frozen=True)
class WaitingPerson:
    """This person has been given a pairing code, and waits for an owner to accept it."""

    code: str
    account: str
    name: str


@dataclass(frozen=True)
class MemberList:
    """The list has the members, and the people who wait to become one."""

    people: list[Member]
    waiting: list[WaitingPerson]


@dataclass(frozen=True)
class AccountRole:
    """This is the role that an account has after a change. It is null if the member was removed."""

    account: str
    role: Role | None


class MemberRoutes:
    """These routes list, add, change and remove members. Only the operator may call them."""

    def __init__(self, members: Members) -> None:
        self._members = members

    def routes(self) -> list[Route[Any]]:
        return [
            Route("GET", "/people", "The members, and the pairing codes that wait", self._list, response=MemberList),
            Route(
                "POST",
                "/pairings/{code}",
                "Let in the person who was given this code",
                self._accept,
                response=Member,
                body=NewRole,
            ),
            Route(
                "POST",
                "/people/{account}",
                "Change a paired member's role",
                self._set_role,
                response=AccountRole,
                body=NewRole,
            ),
            Route("DELETE", "/people/{account}", "Remove a paired member", self._remove, response=AccountRole),
        ]

    async def _list(self, call: Call) -> MemberList:
        waiting = [
            WaitingPerson(pairing.code, f"{pairing.channel}:{pairing.user}", pairing.name)
            for pairing in await self._members.waiting()
        ]
        return MemberList(await self._members.all(), waiting)

    async def _accept(self, call: Call) -> Member:
        request = await call.body(NewRole)
        return await self._members.accept(call.path["code"], request.role, OPERATOR)

    async def _set_role(self, call: Call) -> AccountRole:
        request = await call.body(NewRole)
        await self._members.set_role(call.path["account"], request.role, OPERATOR)
        return AccountRole(call.path["account"], request.role)

    async def _remove(self, call: Call) -> AccountRole:
        await self._members.remove(call.path["account"], OPERATOR)
        return AccountRole(call.path["account"], None)
