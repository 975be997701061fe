"""The rules that "Always allow" leaves in a workspace."""

from collections.abc import Iterable

from hub.core.clock import Clock
from hub.engine.http.routing import NotFound
from hub.engine.policy.audit import Audit
from hub.store.models import RememberedRule
from hub.store.transactions import atomic


class RememberedRules:
    """Stores, lists and removes those rules, and audits each change."""

    def __init__(self, audit: Audit, clock: Clock) -> None:
        self._audit = audit
        self._clock = clock

    async def listed(self, workspace: str | None = None) -> list[RememberedRule]:
        rules = RememberedRule.filter(workspace=workspace) if workspace else RememberedRule.all()
        return await rules.order_by("id")

    @atomic
    async def add(self, workspace: str, rules: Iterable[str], by: str) -> None:
        for rule in rules:
            if not await RememberedRule.exists(workspace=workspace, rule=rule):
                await RememberedRule.create(workspace=workspace, rule=rule, added_by=by, added_at=self._clock.now())
                await self._audit.record("rule added", workspace=workspace, rule=rule, by=by)

    @atomic
    async def remove(self, rule_id: str, by: str) -> RememberedRule:
        is_number = rule_id.isdecimal() and len(rule_id) < 10
        rule = await RememberedRule.get_or_none(id=int(rule_id)) if is_number else None
        if not rule:
            raise NotFound("There is no rule with that id. `!rules list` shows their ids.")
        await rule.delete()
        await self._audit.record("rule removed", workspace=rule.workspace, rule=rule.rule, by=by)
        return rule
