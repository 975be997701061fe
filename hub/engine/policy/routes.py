"""Approvals and rules over HTTP, for the terminal and the web page."""

from typing import Literal

from pydantic import BaseModel, Field

from hub.core.errors import InputError, NightdeskError
from hub.engine.http.routing import Api, Call, document_json
from hub.engine.outbox.layout import parse_reply
from hub.engine.policy import cards
from hub.engine.policy.approvals import Approvals
from hub.engine.policy.questions import QuestionAnswers
from hub.engine.policy.remembered import RememberedRules
from hub.store.models import Approval

LONGEST_TYPED_ANSWER = 200_000


class Choice(BaseModel):
    choice: Literal["allow", "always", "deny", "answer"]
    text: str = Field("", max_length=LONGEST_TYPED_ANSWER)
    """With `answer`: an option's letter or label, several of them, or the person's own words."""
    button: str = Field("", max_length=64)
    """With `answer`, in place of `text`: the token of one of the question's buttons."""


def add_routes(api: Api, approvals: Approvals, answers: QuestionAnswers, rules: RememberedRules) -> None:
    @api.route("GET", "/approvals", "The tool calls and questions that wait for a person")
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
                    "question": approval.question,
                }
                for approval in await approvals.waiting()
            ]
        }

    @api.route("POST", "/approvals/{id}", "Decide a waiting tool call, or answer a question", body=Choice)
    async def decide(call: Call) -> object:
        approval = await approvals.find(call.path["id"])
        was_first = await settle(approval, await call.body(Choice), call.viewer.name, call.viewer.account)
        approval = await approvals.find(approval.id)
        if not was_first:
            raise NightdeskError(f"That was already settled. {cards.ending(approval)}")
        return {"id": approval.id, "state": approval.state}

    async def settle(approval: Approval, body: Choice, by: str, account: str) -> bool:
        if body.choice != "answer":
            if approval.question and body.choice != "deny":
                raise InputError(
                    f"A yes does not answer this question. Use `nightdesk approvals answer {approval.id}`."
                )
            return await approvals.decide(approval.id, cards.CHOICES[body.choice][1], by, account)
        if not approval.question:
            raise InputError("This is no question. Allow it or deny it.")
        if body.button:
            return await answers.press(approval, body.button.rpartition(":")[2], by, account)
        return await answers.write(approval, body.text, by, account)

    @api.route("GET", "/rules", "The rules that Always allow has stored")
    async def listed(call: Call) -> object:
        fields = ("id", "workspace", "rule", "added_by")
        return {"rules": [{name: getattr(rule, name) for name in fields} for rule in await rules.listed()]}

    @api.route("DELETE", "/rules/{id}", "Remove a stored rule")
    async def remove(call: Call) -> object:
        return {"removed": (await rules.remove(call.path["id"], call.viewer.name)).rule}
