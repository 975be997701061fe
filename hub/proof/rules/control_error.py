"""Finds a control that now throws, or leads to an error, where the base's did not."""

from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.comparison.observations import Control, ControlEffect, ControlTrial
from hub.proof.rules.dead_control import control_name, subject_of
from hub.proof.rules.finding import Finding

_CRASHES = (Rule.EXCEPTION, Rule.OVERLAY)


def find_control_error(control: Control, before: ControlTrial | None, after: ControlTrial) -> Iterator[Finding]:
    """`before` is None for a new control. That may rightly refuse made-up input, so only a crash counts."""
    known = {error.rule for error in before.errors} if before else set()
    errors = [error for error in after.errors if error.rule not in known]
    if not before or before.was_held:
        errors = [error for error in errors if error.rule in _CRASHES or error.is_server_error]
    had_called_out = before and ControlEffect.CALLS_OUT in before.effects
    # The gate itself refused the other host, so what follows from that is no fault.
    if errors and (had_called_out or ControlEffect.CALLS_OUT not in after.effects):
        detail = f"Using {control_name(control)} now goes wrong. {errors[0].detail}"
        yield Finding(Rule.CONTROL_ERROR, detail, subject_of(control), is_server_error=errors[0].is_server_error)
