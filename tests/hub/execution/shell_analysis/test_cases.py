"""The commands in cases/ are only ever classified. Many would destroy the machine if they were run."""

import pytest

from hub.core.toolcalls import Mode
from hub.engine.policy.rules import Rules, judge
from hub.execution.shell_analysis.calls import assess_command
from tests.hub.execution.shell_analysis.conftest import CASES

# For each label: the mode, whether there is a sandbox, and the decisions that are right.
LABELS = {
    "allow": (Mode.STANDARD, False, {"allow"}),
    "not-deny": (Mode.STANDARD, False, {"allow", "ask"}),
    "not-allow": (Mode.STANDARD, False, {"ask", "deny"}),
    "deny": (Mode.TRUSTED, True, {"deny"}),
    "sandbox-allow": (Mode.STANDARD, True, {"allow"}),
    "sandbox-ask": (Mode.STANDARD, True, {"ask"}),
    "always-ask": (Mode.TRUSTED, True, {"ask"}),
}


@pytest.mark.parametrize(
    ("file", "label"), [(f, label) for f, cases in CASES.items() for label in cases if label != "files"]
)
def test_every_case_gets_its_label(shop, file, label):
    mode, sandboxed, right = LABELS[label]
    rulings = {text: judge(assess_command(text, shop), mode, sandboxed, Rules()) for text in CASES[file][label]}
    misses = [f"{text!r}: {got.decision}, {got.reason}" for text, got in rulings.items() if got.decision not in right]
    assert not misses, "\n".join(misses)
