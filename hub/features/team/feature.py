"""Plugs a team's affairs into the road: members and their roles, linked accounts, and chats that are gone."""

from dataclasses import asdict

from pydantic import BaseModel

from hub.core.turns import Role
from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.engine.http.routing import Call
from hub.features.team.commands import TeamCommands
from hub.features.team.members import Members
from hub.features.team.undelivered import Undelivered
from hub.settings.loading import OPERATOR


class NewRole(BaseModel):
    role: Role = Role.ASKER


def add_team(engine: Engine) -> None:
    members = Members(engine)
    api = engine.server.api
    TeamCommands(engine, members)
    Undelivered(engine)

    @api.route("GET", "/people", "The members, and the pairing codes that wait")
    async def listed(call: Call) -> object:
        waiting = [
            {"code": each.code, "account": f"{each.channel}:{each.user}", "name": each.name}
            for each in await members.waiting()
        ]
        return {"people": [asdict(member) for member in await members.listed()], "waiting": waiting}

    @api.route("POST", "/pairings/{code}", "Let in the person who was given this code", body=NewRole)
    async def accept(call: Call) -> object:
        return asdict(await members.accept(call.path["code"], (await call.body(NewRole)).role, OPERATOR))

    @api.route("POST", "/people/{account}", "Change a paired member's role", body=NewRole)
    async def change(call: Call) -> object:
        await members.set_role(call.path["account"], role := (await call.body(NewRole)).role, OPERATOR)
        return {"account": call.path["account"], "role": role}

    @api.route("DELETE", "/people/{account}", "Shut a paired member out")
    async def remove(call: Call) -> object:
        await members.remove(call.path["account"], OPERATOR)
        return {"account": call.path["account"], "role": None}


def build(engine: Engine) -> Feature:
    add_team(engine)
    return Feature(name="team")
