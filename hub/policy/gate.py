"""The one gate that every permission request passes (PreToolUse)."""

import json
import logging

from hub.core.clock import Clock
from hub.core.markup import code_span, literal, shorten
from hub.core.redaction import Redactor
from hub.core.toolcalls import Decision, Effect, EffectKind, PolicyHook, Ruling, ToolCheck
from hub.policy.approvals import Approvals
from hub.policy.audit import Audit
from hub.policy.remembered import RememberedRules
from hub.policy.rules import Rules, judge, rules_to_remember
from hub.runners.turns import PermissionAnswer, PermissionAsked
from hub.sessions.run import TurnRun
from hub.settings.schema import Settings
from hub.store.models import AuditRow
from hub.store.models.policy import ApprovalState

log = logging.getLogger(__name__)

LONGEST_PLUGIN = 30
"""Seconds."""
_SETTINGS_EVENT = "rules in settings"
_UNJUDGED = (Effect(EffectKind.UNRESOLVED, "what it would do is unknown"),)
_STRICTEST_FIRST = (Decision.DENY, Decision.ASK, Decision.ALLOW)


class Gate:
    def __init__(
        self,
        approvals: Approvals,
        remembered: RememberedRules,
        audit: Audit,
        settings: Settings,
        redactor: Redactor,
        clock: Clock,
    ) -> None:
        self._approvals, self._remembered, self._audit = approvals, remembered, audit
        self._settings, self._redactor, self._clock = settings, redactor, clock
        self._plugins: list[PolicyHook] = []

    def add(self, plugin: PolicyHook) -> None:
        self._plugins.append(plugin)

    async def start(self) -> None:
        """Audits the modes and rules in the settings, if they have changed since the last start."""
        workspaces = {name: [w.mode, w.allow, w.deny] for name, w in self._settings.workspaces.items()}
        rules = self._redactor.mask(json.dumps({**self._settings.policy.model_dump(), "workspaces": workspaces}))
        last = await AuditRow.filter(event=_SETTINGS_EVENT).order_by("-number").first()
        if not last or json.dumps(rules, ensure_ascii=False) not in last.entry:
            await self._audit.record(_SETTINGS_EVENT, rules=rules)

    async def permit(self, run: TurnRun, asked: PermissionAsked) -> PermissionAnswer:
        call, workspace = asked.call, self._settings.workspaces[run.workspace]
        mode = run.turn.mode or workspace.mode
        check = ToolCheck(call, asked.effects or _UNJUDGED, run.turn.asker, run.workspace, mode, run.sandboxed)
        rules = Rules(
            allow=(*self._settings.policy.allow, *workspace.allow),
            deny=(*self._settings.policy.deny, *workspace.deny),
            remembered={row.rule for row in await self._remembered.listed(run.workspace)},
        )
        ruling = judge(check.effects, mode, check.sandboxed, rules)
        from_plugins = None if ruling.decision is Decision.DENY else await self._ask_plugins(check)
        ruling = from_plugins or ruling
        what = call.command or check.effects[0].subject or call.title
        await self._audit.record(
            "decision",
            decision=ruling.decision,
            reason=ruling.reason,
            call=what,
            workspace=run.workspace,
            turn=run.turn.id,
        )
        if ruling.decision is Decision.ASK:
            offered = () if from_plugins else rules_to_remember(check.effects, mode, check.sandboxed, rules)
            state = await self._approvals.ask(run, call, ruling.reason, offered)
            allowed = state in (ApprovalState.ALLOWED, ApprovalState.ALWAYS_ALLOWED)
            return PermissionAnswer.ALLOW if allowed else PermissionAnswer.DENY
        if ruling.decision is Decision.DENY:
            what, why = (shorten(self._redactor.mask(text), 200) for text in (what, ruling.reason))
            run.message.note(f"⛔ The policy denied {code_span(what)}: {literal(why)}")
            return PermissionAnswer.DENY
        return PermissionAnswer.ALLOW

    async def _ask_plugins(self, check: ToolCheck) -> Ruling | None:
        rulings = []
        for plugin in self._plugins:
            try:
                async with self._clock.timeout(LONGEST_PLUGIN):
                    if (ruling := await plugin(check)) is not None:
                        rulings.append(Ruling(Decision(ruling.decision), str(ruling.reason)))
            except Exception:
                log.exception("The policy plug-in %r failed.", plugin)
                return Ruling(Decision.DENY, "a policy plug-in failed, and the hub's log has the cause")
        return min(rulings, key=lambda ruling: _STRICTEST_FIRST.index(ruling.decision), default=None)
