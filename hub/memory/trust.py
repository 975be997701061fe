"""Which turns may change memory with nobody asked."""

from hub.core.errors import InputError
from hub.core.turns import Origin, Trust
from hub.sessions.run import TurnRun


def is_a_persons_turn(run: TurnRun) -> bool:
    return run.turn.trust is Trust.TRUSTED and run.turn.origin is Origin.CHAT


def require_trust(run: TurnRun) -> None:
    if run.turn.trust is not Trust.TRUSTED:
        raise InputError("This turn holds text from outside, so it may not change memory. Say it in your answer.")
