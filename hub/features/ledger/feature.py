"""The work ledger: a short record of a session's or campaign's work that outlives the agent's context."""

from hub.core.commands import Topic
from hub.engine.engine import Engine
from hub.engine.extension_points import PROMPT_CONTEXT
from hub.engine.feature import Feature
from hub.features.ledger.agent_access import AgentLedger
from hub.features.ledger.commands import LedgerCommand
from hub.features.ledger.service import Ledger


def build(engine: Engine) -> Feature:
    ledger = Ledger(engine.redactor, engine.clock)
    agent_ledger = AgentLedger(ledger)
    return Feature(
        name="ledger",
        commands={Topic.WORK: [LedgerCommand(ledger, engine.sessions).command()]},
        tools=[agent_ledger.tool()],
        extensions=[PROMPT_CONTEXT.add(agent_ledger.prompt_block, order=300)],
        provides=[ledger],
    )
