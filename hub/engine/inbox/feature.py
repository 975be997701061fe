"""Declares the channels' own HTTP routes, and the reactions that show how far a request has come."""

from hub.core.events import TurnFinished, TurnStarted
from hub.engine.engine import Engine
from hub.engine.feature import Feature, Subscription


def build(engine: Engine) -> Feature:
    reactions = engine.reactions
    return Feature(
        name="inbox",
        open_routes=engine.channels.routes(),
        subscriptions=[
            Subscription(TurnStarted, reactions.on_turn_started),
            Subscription(TurnFinished, reactions.on_turn_finished),
        ],
        services=[reactions],
    )
