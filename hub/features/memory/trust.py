"""Decides which memory a turn may read and change."""

from dataclasses import replace

from hub.core.errors import InputError
from hub.core.turns import Asker, Audience, Origin, Trust
from hub.engine.turns.run import TurnRun
from hub.store.models import Turn


def as_reader(turn: Turn) -> Asker:
    """Returns the asker whose banks the turn reads. It reads private memory only if its whole session is private."""
    return turn.asker if turn.session.audience is Audience.PRIVATE else replace(turn.asker, audience=Audience.SHARED)


def as_writer(turn: Turn) -> Asker:
    """Returns the asker whose bank the turn writes to. All that comes from a private session is private."""
    return turn.asker if turn.session.audience is Audience.SHARED else replace(turn.asker, audience=Audience.PRIVATE)


def is_from_a_person(run: TurnRun) -> bool:
    """Says whether a person wrote the turn's request in chat, with no text from outside in it."""
    return run.turn.trust is Trust.TRUSTED and run.turn.origin is Origin.CHAT


def require_trust(run: TurnRun) -> None:
    if run.turn.trust is not Trust.TRUSTED:
        raise InputError("This turn holds text from outside, so it may not change memory. Say it in your answer.")
