"""The long poll through which every page hears of changes, and of the approvals that wait."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from hub.core.clock import Clock
from hub.core.events import Event
from hub.core.messages import Button
from hub.core.turns import Role
from hub.engine.http.access import Authenticator
from hub.engine.http.routing import BlockJson, Call, Route
from hub.engine.http.tickets import FileTickets
from hub.engine.http.viewer import Viewer, turns_seen
from hub.engine.localchat.channel import ChangeSignal
from hub.engine.localchat.routes import LONG_POLL
from hub.engine.policy import question_cards
from hub.features.dashboard.views import ROWS_READ, to_blocks
from hub.store.models import Approval
from hub.store.models.policy import ApprovalState


class SignedInViewer(TypedDict):
    """The person who is signed in."""

    name: str
    role: Role
    is_operator: bool


class QuestionChoices(TypedDict):
    """The buttons of an agent's question, and the positions of the options that are ticked so far."""

    buttons: list[Button]
    picked: list[int]


class TicketedFile(TypedDict):
    """A file of an approval, with the ticket that lets the viewer download it."""

    name: str
    blob: str
    media_type: str
    ticket: str


class ApprovalTile(TypedDict):
    """A tool call or a question that waits for a person."""

    id: str
    address: str
    workspace: str
    asked_at: str
    rules: list[str]
    by: str
    session: str
    blocks: list[BlockJson]
    question: QuestionChoices | None
    files: list[TicketedFile]


class LiveUpdate(TypedDict):
    """The answer to a long poll. It has no `viewer` if their sign-in ended during the wait."""

    cursor: str
    viewer: NotRequired[SignedInViewer]
    approvals: list[ApprovalTile]


class LiveUpdates:
    """Holds a page's call open until something happens in the hub, after which the page reads its data again."""

    def __init__(self, authenticator: Authenticator, tickets: FileTickets, clock: Clock) -> None:
        self._authenticator = authenticator
        self._tickets = tickets
        self._changes = ChangeSignal(clock)

    def routes(self) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                "/dashboard/changes",
                "The viewer and their approvals. With the last answer's `cursor`, wait for a change",
                self._wait_for_change,
                response=LiveUpdate,
                query=("cursor",),
                needs=Role.ASKER,
            )
        ]

    def wake_pages(self, event: Event) -> None:
        self._changes.renew()

    async def _wait_for_change(self, call: Call) -> LiveUpdate:
        await self._changes.wait_past(call.query.get("cursor", ""), LONG_POLL)
        cursor = self._changes.version
        # A member may have been removed during the wait. The page's next call then signs them out.
        viewer = await self._authenticator.viewer(call.request)
        if not viewer:
            return LiveUpdate(cursor="", approvals=[])
        return LiveUpdate(
            cursor=cursor,
            viewer=SignedInViewer(name=viewer.name, role=viewer.role, is_operator=viewer.is_operator),
            approvals=await self._waiting_approvals(viewer),
        )

    async def _waiting_approvals(self, viewer: Viewer) -> list[ApprovalTile]:
        query = Approval.filter(state=ApprovalState.WAITING).select_related("turn")
        waiting = await query.order_by("asked_at").limit(ROWS_READ)
        visible = {turn.id for turn in await turns_seen(viewer, [approval.turn for approval in waiting])}
        return [self._approval_tile(viewer, approval) for approval in waiting if approval.turn.id in visible]

    def _approval_tile(self, viewer: Viewer, approval: Approval) -> ApprovalTile:
        files = [
            TicketedFile(
                name=file["name"],
                blob=file["blob"],
                media_type=file["media_type"],
                ticket=self._tickets.issue(viewer, file["blob"]),
            )
            for file in approval.files
        ]
        return ApprovalTile(
            id=approval.id,
            address=str(approval.address),
            workspace=approval.workspace,
            asked_at=approval.asked_at.isoformat(),
            rules=approval.rules,
            by=approval.turn.name,
            session=approval.turn.session_id,
            blocks=to_blocks(approval.request),
            question=_choices(approval) if approval.question else None,
            files=files,
        )


def _choices(approval: Approval) -> QuestionChoices:
    return QuestionChoices(
        buttons=list(question_cards.buttons(approval)), picked=list(question_cards.answer_of(approval).picked)
    )
