"""Approvals and rules over HTTP, for the terminal and the web page."""

from typing import Literal

from pydantic import BaseModel

from hub.core.errors import NightdeskError
from hub.delivery.layout import parse_reply
from hub.policy import cards
from hub.policy.approvals import Approvals
from hub.policy.remembered import RememberedRules
from hub.web.routing import Api, Call, document_json


class Choice(BaseModel):
    choice: Literal["allow", "always", "deny"]


def add_routes(api: Api, approvals: Approvals, rules: RememberedRules) -> None:
    @api.route("GET", "/approvals", "The tool calls that wait for a person")
    async def waiting(call: Call) -> object:
        return {
            "approvals": [
                {
                    "id": approval.id,
                    "address": str(approval.address),
                    "workspace": approval.workspace,
                    "request": approval.request,
                    "blocks": document_json(parse_reply(cards.card(approval))),
                    "files": approval.files,
                }
                for approval in await approvals.waiting()
            ]
        }

    @api.route("POST", "/approvals/{id}", "Decide a waiting tool call", body=Choice)
    async def decide(call: Call) -> object:
        approval = await approvals.find(call.path["id"])
        state = cards.CHOICES[(await call.body(Choice)).choice][1]
        if not await approvals.decide(approval.id, state, call.viewer.name, call.viewer.account):
            raise NightdeskError(f"That was already settled. {cards.ending(await approvals.find(approval.id))}")
        return {"id": approval.id, "state": state}

    @api.route("GET", "/rules", "The rules that Always allow has stored")
    async def listed(call: Call) -> object:
        fields = ("id", "workspace", "rule", "added_by")
        return {"rules": [{name: getattr(rule, name) for name in fields} for rule in await rules.listed()]}

    @api.route("DELETE", "/rules/{id}", "Remove a stored rule")
    async def remove(call: Call) -> object:
        return {"removed": (await rules.remove(call.path["id"], call.viewer.name)).rule}
