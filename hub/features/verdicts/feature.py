"""Plugs the gate into the road."""

from hub.engine.engine import Engine
from hub.engine.extension_points import MESSAGE_VERDICTS
from hub.engine.feature import Feature
from hub.features.verdicts.commands import VerifyCommands
from hub.features.verdicts.judge import Judge
from hub.features.verdicts.local_chat import verdicts_of_messages
from hub.features.verdicts.review import Review
from hub.features.verdicts.terms import CheckSources
from hub.features.verdicts.tools import ProofTools


class Verification:
    def __init__(self, engine: Engine) -> None:
        self.terms = CheckSources(engine.runner, engine.blobs)
        self.judge = Judge(
            engine.runner,
            self.terms,
            engine.outbox,
            engine.blobs,
            engine.redactor,
            engine.clock,
            engine.settings.server.public_url,
        )
        review = Review(engine, self.judge, self.terms)
        self.commands = VerifyCommands(engine, self.judge, self.terms)
        self.tools = ProofTools(self.judge, self.terms, review, engine.prompter)
        self.tools.register(engine.tools)


def build(engine: Engine) -> Feature:
    return Feature(
        name="verdicts", extensions=[MESSAGE_VERDICTS.add(verdicts_of_messages)], provides=[Verification(engine)]
    )
