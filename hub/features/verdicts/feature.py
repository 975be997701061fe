"""Plugs the gate into the road."""

from hub.engine.engine import Road
from hub.features.verdicts.commands import VerifyCommands
from hub.features.verdicts.judge import Judge
from hub.features.verdicts.review import Review
from hub.features.verdicts.terms import Terms
from hub.features.verdicts.tools import ProofTools


class Verification:
    def __init__(self, road: Road) -> None:
        self.terms = Terms(road.runner, road.blobs)
        self.judge = Judge(
            road.runner, self.terms, road.outbox, road.blobs, road.redactor, road.clock, road.settings.server.public_url
        )
        review = Review(road, self.judge, self.terms)
        self.commands = VerifyCommands(road, self.judge, self.terms)
        self.tools = ProofTools(self.judge, self.terms, review, road.prompter)
        self.tools.register(road.tools)
