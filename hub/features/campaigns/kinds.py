"""The kinds of turn that a campaign submits."""

from hub.engine.turns.kinds import TurnData, TurnKind


class PlanPayload(TurnData):
    """Names the campaign whose plan is to be drafted."""

    campaign: str


class PhasePayload(TurnData):
    """Names one phase of a campaign."""

    campaign: str
    phase: int
    """The phase's index in the plan, counted from 0."""


PLAN_TURN = TurnKind("plan", PlanPayload, TurnData)
"""The agent drafts a plan from a goal."""
PHASE_WORK_TURN = TurnKind("phase", PhasePayload, TurnData)
"""The agent works on a phase."""
PHASE_GATE_TURN = TurnKind("phase gate", PhasePayload, TurnData)
"""The hub merges a phase's work with the last checkpoint, and runs its checks."""
