"""The kind of turn that runs the gate with no agent."""

from hub.engine.turns.kinds import TurnData, TurnKind


class VerifyPayload(TurnData):
    """What a turn that only runs the checks is to look at."""

    routes: tuple[str, ...] = ()
    """Routes to open besides those of proof.toml."""
    heading: str = ""
    """Shown beside the verdict."""
    url: str | None = None
    """The address of a deployed app, which is checked in place of the checkout's work."""


VERIFY_TURN = TurnKind("verify", VerifyPayload, TurnData)
