"""Passes and proposals over HTTP."""

from typing import Literal

from hub.engine.http.routing import Api, Call
from hub.features.memory.consolidation.passes import Passes
from hub.features.memory.episodes import Recorder
from hub.features.memory.models import Pass, PassKind, Proposal, ProposalState
from hub.features.memory.proposals import Proposals
from hub.features.memory.routes import number_in
from hub.features.memory.search.banks import Banks
from hub.settings.fields import Table, Text
from hub.store.models import Turn

_PAGE = 100


class WantedPass(Table):
    bank: Text
    kind: PassKind = PassKind.NOTES


class ProposalDecision(Table):
    state: Literal["accepted", "dismissed"]


def add_pass_routes(api: Api, banks: Banks, passes: Passes, recorder: Recorder) -> None:
    @api.route(
        "GET",
        "/memory/passes",
        f"The latest {_PAGE} passes, of one `bank` or of all, `before` an id",
        query=("bank", "before"),
    )
    async def listed(call: Call) -> object:
        rows = Pass.all().select_related("bank").order_by("-id").limit(_PAGE)
        if name := call.query.get("bank"):
            rows = rows.filter(bank=await banks.named(name))
        if before := call.query.get("before"):
            rows = rows.filter(id__lt=number_in(before))
        return {"passes": await _passes_json(await rows)}

    @api.route("POST", "/memory/passes", "Begin a pass now. `pass` is null where nothing is new", body=WantedPass)
    async def begin(call: Call) -> object:
        wanted = await call.body(WantedPass)
        await recorder.catch_up()
        row = await passes.begin(await banks.named(wanted.bank), wanted.kind)
        return {"pass": (await _passes_json([row]))[0] if row else None}

    @api.route("POST", "/memory/passes/{id}/undo", "Undo a pass")
    async def undo(call: Call) -> object:
        return (await _passes_json([await passes.undo(number_in(call.path["id"]))]))[0]


def add_proposal_routes(api: Api, proposals: Proposals) -> None:
    @api.route("GET", "/memory/proposals", "The lessons and skills that wait for a person")
    async def waiting(call: Call) -> object:
        rows = await Proposal.filter(state=ProposalState.WAITING).select_related("bank").order_by("-at")
        fields = ("id", "kind", "workspace", "content", "origin")
        return {"proposals": [{name: getattr(row, name) for name in fields} | {"bank": row.bank.name} for row in rows]}

    @api.route("POST", "/memory/proposals/{id}", "Accept or dismiss a proposal", body=ProposalDecision)
    async def decide(call: Call) -> object:
        state = ProposalState((await call.body(ProposalDecision)).state)
        proposal = await proposals.decide(call.path["id"], state, call.viewer.name)
        return {"id": proposal.id, "state": proposal.state}


async def _passes_json(rows: list[Pass]) -> list[dict[str, object]]:
    costs = dict(await Turn.filter(id__in=[row.turn for row in rows]).values_list("id", "cost_usd"))
    return [
        {name: getattr(row, name) for name in ("id", "kind", "status", "detail", "made", "superseded")}
        | {
            "bank": row.bank.name,
            "at": row.at.isoformat(timespec="seconds"),
            "cost_usd": costs.get(row.turn),
            "edits": [{name: edit[name] for name in ("note", "add", "remove")} for edit in row.edits],
        }
        for row in rows
    ]
