"""The hash that says under which circumstances a watch's probe was allowed.

It is stored with the watch, and people are asked again when it changes. So the hashed text is a fixed format, the one
that release 0.1.0 wrote. The names in its strings belong to that format: leave them alone when a class is renamed.
"""

import hashlib

from hub.core.toolcalls import Effect
from hub.execution.runner.probes import Assessment
from hub.settings.schema import PolicySettings
from hub.settings.work import WorkspaceSettings


def clearance_hash(assessment: Assessment, policy: PolicySettings, workspace: WorkspaceSettings) -> str:
    """Hashes what the probe would do, and the rules that apply to it."""
    mode = workspace.mode.value
    parts = [
        _assessment_text(assessment),
        f"PolicySettings(allow={policy.allow!r}, deny={policy.deny!r})",
        f"<Mode.{mode.upper()}: {mode!r}>",
        repr(workspace.allow),
        repr(workspace.deny),
    ]
    return hashlib.sha256(_tuple_text(parts).encode()).hexdigest()


def _assessment_text(assessment: Assessment) -> str:
    call = assessment.call
    call_text = (
        f"ToolCall(id={call.id!r}, title={call.title!r}, kind={call.kind!r}, status={call.status!r}, "
        f"name={call.name!r}, command={call.command!r}, directory={call.directory!r}, paths={call.paths!r}, "
        f"diff={call.diff!r}, arguments={call.arguments!r})"
    )
    effects_text = _tuple_text([_effect_text(effect) for effect in assessment.effects])
    return f"Assessment(call={call_text}, effects={effects_text}, sandboxed={assessment.sandboxed})"


def _effect_text(effect: Effect) -> str:
    kind = effect.kind.value
    return f"Effect(kind=<EffectKind.{kind.upper()}: {kind!r}>, reason={effect.reason!r}, subject={effect.subject!r})"


def _tuple_text(items: list[str]) -> str:
    if len(items) == 1:
        return f"({items[0]},)"
    return f"({', '.join(items)})"
