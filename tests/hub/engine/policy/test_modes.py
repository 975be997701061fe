import pytest

from hub.core.toolcalls import Effect, EffectKind, Mode
from hub.engine.policy.modes import rule_by_mode


@pytest.mark.parametrize(
    ("kind", "sandboxed", "bare"),
    [
        ("read", "allow allow allow", "allow allow allow"),
        ("edit", "ask allow allow", "ask allow allow"),
        ("command", "ask allow allow", "ask ask allow"),
        ("outside", "ask ask allow", "ask ask allow"),
        ("publish", "ask ask allow", "ask ask allow"),
        ("unresolved", "ask ask ask", "ask ask ask"),
        ("forbidden", "deny deny deny", "deny deny deny"),
    ],
)
def test_careful_standard_and_trusted(kind, sandboxed, bare):
    effect = Effect(EffectKind(kind), "")
    assert [rule_by_mode(effect, mode, True) for mode in Mode] == sandboxed.split()
    assert [rule_by_mode(effect, mode, False) for mode in Mode] == bare.split()
