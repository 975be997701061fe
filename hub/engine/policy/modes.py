"""What each mode says to each kind of effect."""

from hub.core.toolcalls import Decision, Effect, EffectKind, Mode

_ALLOWED = {
    Mode.CAREFUL: {EffectKind.READ},
    Mode.STANDARD: {EffectKind.READ, EffectKind.EDIT},
    Mode.TRUSTED: {EffectKind.READ, EffectKind.EDIT, EffectKind.COMMAND, EffectKind.OUTSIDE, EffectKind.PUBLISH},
}


def rule_by_mode(effect: Effect, mode: Mode, sandboxed: bool) -> Decision:
    if effect.kind is EffectKind.FORBIDDEN:
        return Decision.DENY
    if effect.kind in _ALLOWED[mode]:
        return Decision.ALLOW
    # The sandbox bounds what a command can do.
    if sandboxed and mode is Mode.STANDARD and effect.kind is EffectKind.COMMAND:
        return Decision.ALLOW
    return Decision.ASK
