"""Approvals and rules over HTTP, for the terminal and the web page."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from hub.core.errors import InputError, NightdeskError
from hub.core.markup import storable
from hub.core.messages import File
from hub.core.questions import Question
from hub.core.turns import Role
from hub.engine.http.routing import BlockJson, Call, Route, document_json
from hub.engine.http.viewer import Viewer, turns_seen
from hub.engine.outbox.layout import parse_reply
from hub.engine.policy import cards, question_cards
from hub.engine.policy.approvals import Approvals
from hub.engine.policy.questions import QuestionAnswers
from hub.engine.policy.remembered import RememberedRules
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState

LONGEST_TYPED_ANSWER = 200_000


class ApprovalChoice(BaseModel):
    """Carries a person's decision on a tool call, or their answer to a question."""

    choice: Literal["allow", "always", "deny", "answer"]
    text: str = Field("", max_length=LONGEST_TYPED_ANSWER)
    """With `answer`: an option's letter or label, several of them, or the person's own words."""
    button: str = Field("", max_length=64)
    """With `answer`, in place of `text`: the token of one of the question's buttons."""


@dataclass(frozen=True)
class ListedApproval:
    """Describes a tool call or a question that waits for a person."""

    id: str
    address: str
    workspace: str
    request: str
    blocks: list[BlockJson]
    files: list[File]
    question: Question | None


@dataclass(frozen=True)
class WaitingApprovals:
    """Lists all that waits for a person, the oldest first."""

    approvals: list[ListedApproval]


@dataclass(frozen=True)
class DecidedApproval:
    """Gives the state of an approval after a decision."""

    id: str
    state: ApprovalState


@dataclass(frozen=True)
class ListedRule:
    """Describes a rule that Always allow has stored."""

    id: int
    workspace: str
    rule: str
    added_by: str


@dataclass(frozen=True)
class StoredRules:
    """Lists the stored rules of every workspace."""

    rules: list[ListedRule]


@dataclass(frozen=True)
class RemovedRule:
    """Gives the text of the rule that was removed."""

    removed: str


class PolicyRoutes:
    """Lets the terminal and the dashboard decide approvals and manage the stored rules."""

    def __init__(self, approvals: Approvals, answers: QuestionAnswers, rules: RememberedRules) -> None:
        self._approvals = approvals
        self._answers = answers
        self._rules = rules

    def routes(self) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                "/approvals",
                "The tool calls and questions that wait for a person",
                self._list_waiting,
                response=WaitingApprovals,
            ),
            Route(
                "POST",
                "/approvals/{id}",
                "Decide a waiting tool call, or answer a question",
                self._decide,
                body=ApprovalChoice,
                response=DecidedApproval,
                needs=Role.APPROVER,
                guard=_sees_approval,
                audited=True,
            ),
            Route(
                "GET",
                "/rules",
                "The rules that Always allow has stored",
                self._list_rules,
                response=StoredRules,
                needs=Role.APPROVER,
            ),
            Route(
                "DELETE",
                "/rules/{id}",
                "Remove a stored rule",
                self._remove_rule,
                response=RemovedRule,
                needs=Role.APPROVER,
                audited=True,
            ),
        ]

    async def _list_waiting(self, call: Call) -> WaitingApprovals:
        return WaitingApprovals([_listed(approval) for approval in await self._approvals.waiting()])

    async def _decide(self, call: Call) -> DecidedApproval:
        approval = await self._approvals.find(call.path["id"])
        body = await call.body(ApprovalChoice)
        was_first = await self._apply(approval, body, call.viewer)
        approval = await self._approvals.find(approval.id)
        if not was_first:
            raise NightdeskError(f"That was already settled. {cards.ending(approval)}")
        return DecidedApproval(approval.id, approval.state)

    async def _apply(self, approval: Approval, body: ApprovalChoice, viewer: Viewer) -> bool:
        """Returns False if someone else has decided first."""
        if body.choice != "answer":
            if approval.question and body.choice != "deny":
                raise InputError(
                    f"A yes does not answer this question. Use `nightdesk approvals answer {approval.id}`."
                )
            _, state = cards.CHOICES[body.choice]
            return await self._approvals.decide(approval.id, state, viewer.name, viewer.account)
        if not approval.question:
            raise InputError("This is a tool call, not a question. Allow it or deny it.")
        if body.button:
            _, _, word = body.button.rpartition(":")
            return await self._answers.press(approval, word, viewer.name, viewer.account)
        return await self._answers.write(approval, body.text, viewer.name, viewer.account)

    async def _list_rules(self, call: Call) -> StoredRules:
        rows = await self._rules.listed()
        return StoredRules([ListedRule(row.id, row.workspace, row.rule, row.added_by) for row in rows])

    async def _remove_rule(self, call: Call) -> RemovedRule:
        row = await self._rules.remove(call.path["id"], call.viewer.name)
        return RemovedRule(row.rule)


async def _sees_approval(call: Call) -> bool:
    approval = await Approval.filter(id=storable(call.path["id"])[:32]).select_related("turn").first()
    return approval is not None and bool(await turns_seen(call.viewer, [approval.turn]))


def _listed(approval: Approval) -> ListedApproval:
    return ListedApproval(
        id=approval.id,
        address=str(approval.address),
        workspace=approval.workspace,
        request=approval.request,
        blocks=document_json(parse_reply(cards.card(approval))),
        files=[File(**file) for file in approval.files],
        question=question_cards.question_of(approval) if approval.question else None,
    )
