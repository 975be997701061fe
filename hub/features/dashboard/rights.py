"""Which of the other features' routes a member may call, and on what. Any that is not here is the operator's."""

from dataclasses import replace

from hub.core.markup import storable
from hub.core.turns import Role
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, Guard
from hub.features.dashboard.campaigns import campaign_in
from hub.features.dashboard.records import is_own, may_read
from hub.features.dashboard.views import Views, turns_seen
from hub.features.memory.api import BANK, EVERYWHERE, Bank, Banks, Pass, Proposal, number_in
from hub.features.schedules.api import Job
from hub.store.models import Approval


class Rights:
    def __init__(self, engine: Engine, views: Views, banks: Banks) -> None:
        self._audit = engine.audit
        self._views = views
        self._banks = banks
        opened: dict[str, tuple[Role, Guard | None]] = {
            "GET /blobs/{id}": (Role.ASKER, self._file),
            "POST /approvals/{id}": (Role.APPROVER, _approval),
            "POST /campaigns/{id}": (Role.APPROVER, campaign_in),
            "GET /rules": (Role.APPROVER, None),
            "DELETE /rules/{id}": (Role.APPROVER, None),
            "GET /jobs": (Role.ASKER, None),
            "GET /jobs/{id}": (Role.ASKER, _job),
            "POST /jobs/{id}/{action}": (Role.APPROVER, _job),
            "GET /memory/passes": (Role.ASKER, self._passes),
            "POST /memory/passes/{id}/undo": (Role.ASKER, _pass),
            "POST /memory/proposals/{id}": (Role.APPROVER, _proposal),
        }
        for method, paths in {
            "GET": ("memories", "notes", "lessons", "skills"),
            "POST": ("lessons",),
            "PATCH": ("memories/{id}",),
            "PUT": ("notes/{name}", "lessons/{id}", "skills/{name}"),
            "DELETE": ("memories/{id}", "lessons/{id}", "skills/{name}"),
        }.items():
            opened |= {f"{method} {BANK}/{path}": (Role.ASKER, self._shelf) for path in paths}
        routes = engine.server.api.routes
        for index, route in enumerate(routes):
            if not route.needs and (terms := opened.get(f"{route.method} {route.path}")):
                routes[index] = replace(route, needs=terms[0], guard=terms[1], audited=route.method != "GET")

    async def _file(self, call: Call) -> bool:
        return self._views.is_ticket(call.viewer, call.path["id"], call.query.get("ticket", ""))

    async def _passes(self, call: Call) -> bool:
        return "bank" in call.query and _may_use(call, await self._banks.named(call.query["bank"]))

    async def _shelf(self, call: Call) -> bool:
        name = call.path["bank"]
        return _may_use(call, None if name == EVERYWHERE else await self._banks.named(name))


def _may_use(call: Call, bank: Bank | None) -> bool:
    """None is the hub's own shelf. Anyone may change their own memory, and an approver also what is shared."""
    if bank and not may_read(call.viewer, bank):
        return False
    if call.request.method != "GET" and not (bank and is_own(call.viewer, bank)):
        call.require(Role.APPROVER)
    return True


async def _approval(call: Call) -> bool:
    approval = await Approval.filter(id=storable(call.path["id"])[:32]).select_related("turn").first()
    return approval is not None and bool(await turns_seen(call.viewer, [approval.turn]))


async def _job(call: Call) -> bool:
    job = await Job.get_or_none(id=storable(call.path["id"])[:16])
    return job is not None and call.viewer.sees(job.asker)


async def _pass(call: Call) -> bool:
    row = await Pass.filter(id=number_in(call.path["id"])).select_related("bank").first()
    return row is not None and _may_use(call, row.bank)


async def _proposal(call: Call) -> bool:
    proposal = await Proposal.filter(id=storable(call.path["id"])[:32]).select_related("bank").first()
    return proposal is not None and may_read(call.viewer, proposal.bank)
