"""Passes and proposals over HTTP."""

from typing import Any, Literal

from typing_extensions import TypedDict

from hub.core.turns import Role
from hub.engine.http.routing import Call, Route
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.episodes import EpisodeRecorder
from hub.features.memory.http import number_in
from hub.features.memory.models import Pass, PassKind, PassStatus, Proposal, ProposalKind, ProposalState
from hub.features.memory.proposals import Proposals
from hub.features.memory.rights import MemoryGuards
from hub.features.memory.search.banks import Banks
from hub.settings.fields import Table, Text
from hub.store.models import Turn

_PAGE = 100


class PassRequest(Table):
    """A request to begin a pass over one bank."""

    bank: Text
    kind: PassKind = PassKind.NOTES


class NoteEditJson(TypedDict):
    """The lines that a pass added to one note, and those that it removed."""

    note: str
    add: list[str]
    remove: list[str]


class PassJson(TypedDict):
    """A pass and what it changed. `made` and `superseded` hold ids of memories."""

    id: int
    kind: PassKind
    status: PassStatus
    detail: str
    made: list[int]
    superseded: list[int]
    bank: str
    at: str
    cost_usd: float | None
    edits: list[NoteEditJson]


class PassList(TypedDict):
    """One page of passes, newest first."""

    passes: list[PassJson]


BegunPass = TypedDict("BegunPass", {"pass": PassJson | None})


class ProposalDecision(Table):
    """A person's decision on a proposal."""

    state: Literal["accepted", "dismissed"]


class ProposalJson(TypedDict):
    """A proposal. `content` has a lesson's `text`, or a skill's `name`, `description` and `body`; and `replaces`."""

    id: str
    kind: ProposalKind
    workspace: str
    content: dict[str, str | list[str]]
    origin: str
    bank: str


class ProposalList(TypedDict):
    """The proposals that wait for a decision, newest first."""

    proposals: list[ProposalJson]


class DecidedProposal(TypedDict):
    """The state of a proposal after a decision. Only the first decision counts."""

    id: str
    state: ProposalState


class PassRoutes:
    """Lists, begins and undoes consolidation passes."""

    def __init__(self, banks: Banks, passes: Passes, recorder: EpisodeRecorder) -> None:
        self._banks = banks
        self._passes = passes
        self._recorder = recorder

    def routes(self, guards: MemoryGuards) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                "/memory/passes",
                f"The latest {_PAGE} passes, of one `bank` or of all, `before` an id",
                self._list,
                response=PassList,
                query=("bank", "before"),
                needs=Role.ASKER,
                guard=guards.bank_in_query,
            ),
            Route(
                "POST",
                "/memory/passes",
                "Begin a pass now. `pass` is null where nothing is new",
                self._begin,
                response=BegunPass,
                body=PassRequest,
            ),
            Route(
                "POST",
                "/memory/passes/{id}/undo",
                "Undo a pass",
                self._undo,
                response=PassJson,
                needs=Role.ASKER,
                guard=guards.pass_in_path,
                audited=True,
            ),
        ]

    async def _list(self, call: Call) -> PassList:
        rows = Pass.all().select_related("bank").order_by("-id").limit(_PAGE)
        if name := call.query.get("bank"):
            rows = rows.filter(bank=await self._banks.named(name))
        if before := call.query.get("before"):
            rows = rows.filter(id__lt=number_in(before))
        return {"passes": await _passes_json(await rows)}

    async def _begin(self, call: Call) -> BegunPass:
        request = await call.body(PassRequest)
        await self._recorder.catch_up()
        bank = await self._banks.named(request.bank)
        row = await self._passes.begin(bank, request.kind)
        if not row:
            return {"pass": None}
        (begun,) = await _passes_json([row])
        return {"pass": begun}

    async def _undo(self, call: Call) -> PassJson:
        row = await self._passes.undo(number_in(call.path["id"]))
        (undone,) = await _passes_json([row])
        return undone


class ProposalRoutes:
    """Lists the proposals that wait, and takes decisions on them."""

    def __init__(self, proposals: Proposals) -> None:
        self._proposals = proposals

    def routes(self, guards: MemoryGuards) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                "/memory/proposals",
                "The lessons and skills that wait for a person",
                self._list,
                response=ProposalList,
            ),
            Route(
                "POST",
                "/memory/proposals/{id}",
                "Accept or dismiss a proposal",
                self._decide,
                response=DecidedProposal,
                body=ProposalDecision,
                needs=Role.APPROVER,
                guard=guards.proposal_in_path,
                audited=True,
            ),
        ]

    async def _list(self, call: Call) -> ProposalList:
        rows = await Proposal.filter(state=ProposalState.WAITING).select_related("bank").order_by("-at")
        return {"proposals": [_proposal_json(row) for row in rows]}

    async def _decide(self, call: Call) -> DecidedProposal:
        decision = await call.body(ProposalDecision)
        proposal = await self._proposals.decide(call.path["id"], ProposalState(decision.state), call.viewer.name)
        return {"id": proposal.id, "state": proposal.state}


def _proposal_json(row: Proposal) -> ProposalJson:
    return {
        "id": row.id,
        "kind": row.kind,
        "workspace": row.workspace,
        "content": row.content,
        "origin": row.origin,
        "bank": row.bank.name,
    }


async def _passes_json(rows: list[Pass]) -> list[PassJson]:
    costs = dict(await Turn.filter(id__in=[row.turn for row in rows]).values_list("id", "cost_usd"))
    return [_pass_json(row, costs.get(row.turn)) for row in rows]


def _pass_json(row: Pass, cost_usd: float | None) -> PassJson:
    return {
        "id": row.id,
        "kind": row.kind,
        "status": row.status,
        "detail": row.detail,
        "made": row.made,
        "superseded": row.superseded,
        "bank": row.bank.name,
        "at": row.at.isoformat(timespec="seconds"),
        "cost_usd": cost_usd,
        "edits": [{"note": edit["note"], "add": edit["add"], "remove": edit["remove"]} for edit in row.edits],
    }
