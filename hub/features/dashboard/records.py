"""Cost by day, the banks that a viewer may read, and the audit log."""

from datetime import UTC, datetime, time, timedelta

from tortoise.functions import Count, Sum

from hub.core.turns import Audience, Role
from hub.engine.engine import Engine
from hub.engine.http.routing import Call
from hub.engine.http.viewer import Viewer
from hub.engine.policy.audit_reading import entry_json
from hub.engine.policy.spending import turns_since
from hub.features.dashboard.views import WINDOW, Json, picked
from hub.features.memory.api import EVERYWHERE, Bank, BankKind, Banks, Proposal, ProposalState, number_in
from hub.store.models import AuditRow, Person

_DAYS = 30
_AUDIT_PAGE = 100
_WORKSPACE = "session__checkout__workspace"


def is_own(viewer: Viewer, bank: Bank) -> bool:
    return bank.kind is BankKind.PERSON and bank.owner == str(viewer.person)


def may_read(viewer: Viewer, bank: Bank) -> bool:
    return viewer.is_operator or (not bank.retired_at and (bank.audience is Audience.SHARED or is_own(viewer, bank)))


class Records:
    def __init__(self, engine: Engine, banks: Banks) -> None:
        self._engine = engine
        self._banks = banks
        route = engine.server.api.route
        route("GET", "/dashboard/cost", f"The last {_DAYS} days' cost, by workspace", needs=Role.ASKER)(self._cost)
        route("GET", "/dashboard/banks", "The viewer's banks, and what is proposed", needs=Role.ASKER)(self._memory)
        summary = f"The last {_AUDIT_PAGE} rows of the audit log, or those `before` one"
        route("GET", "/audit", summary, query=("before",))(self._audit)

    async def _cost(self, call: Call) -> object:
        settings = self._engine.settings
        days = []
        today = self._engine.clock.now().astimezone(settings.zone).date()
        for day in (today - timedelta(days=ago) for ago in reversed(range(_DAYS))):
            end = datetime.combine(day + timedelta(days=1), time(), settings.zone).astimezone(UTC)
            turns = turns_since(day, settings.zone).filter(started_at__lt=end, agent__isnull=False)
            totals = turns.annotate(usd=Sum("cost_usd"), turns=Count("id"), priced=Count("cost_usd"))
            rows = await totals.group_by(_WORKSPACE).values("usd", "turns", "priced", workspace=_WORKSPACE)
            days.append({"day": day.isoformat(), "workspaces": [row | {"usd": row["usd"] or 0} for row in rows]})
        return {"days": days, "limit": settings.budget.daily_usd, "zone": str(settings.zone)}

    async def _memory(self, call: Call) -> object:
        viewer = call.viewer
        workspaces = self._engine.settings.workspaces
        people = {str(person.id): person.name for person in await Person.all()}

        def described(bank: Bank) -> Json:
            label = f"{people.get(bank.owner, bank.owner)} (private)" if bank.kind is BankKind.PERSON else bank.name
            return {"name": bank.name, "label": label, "may_edit": viewer.has(Role.APPROVER) or is_own(viewer, bank)}

        others = [bank for bank in await self._banks.listed() if bank.name not in workspaces and not bank.retired_at]
        waiting = Proposal.filter(state=ProposalState.WAITING).select_related("bank")
        proposals = await waiting.order_by("at").limit(WINDOW)
        return {
            "banks": [
                *({"name": name, "label": name, "may_edit": viewer.has(Role.APPROVER)} for name in workspaces),
                *(described(bank) for bank in others if may_read(viewer, bank)),
                {"name": EVERYWHERE, "label": "Every workspace", "may_edit": viewer.has(Role.APPROVER)},
            ],
            "proposals": [
                picked(each, "id", "kind", "workspace", "content") for each in proposals if may_read(viewer, each.bank)
            ],
        }

    async def _audit(self, call: Call) -> object:
        rows = AuditRow.all().order_by("-number").limit(_AUDIT_PAGE)
        if before := call.query.get("before"):
            rows = rows.filter(number__lt=number_in(before))
        return {"entries": [*map(entry_json, await rows)]}
