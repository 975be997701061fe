"""Declares the commands, buttons and routes for approvals, questions and budgets."""

from hub.core.commands import Command, Topic
from hub.core.turns import Role
from hub.engine.engine import Engine
from hub.engine.extension_points import BUDGET_CAPS, TURN_GUARDS, TURN_WRAPPERS
from hub.engine.feature import ButtonHandler, Feature
from hub.engine.policy import cards, question_cards
from hub.engine.policy.budgets import Budgets
from hub.engine.policy.commands import PolicyCommands
from hub.engine.policy.routes import PolicyRoutes


def build(engine: Engine) -> Feature:
    caps = engine.extensions.of(BUDGET_CAPS)
    budgets = Budgets(engine.sessions, engine.stopwatches, caps, engine.settings, engine.clock)
    policy = PolicyCommands(engine.approvals, engine.remembered_rules)
    answers = engine.question_answers
    return Feature(
        name="policy",
        commands={
            Topic.APPROVALS: [
                Command("cost", "Show what has been spent", budgets.show_cost),
                Command("approve", "Allow the waiting tool call", policy.approve, "[ID] [always]", Role.APPROVER),
                Command("deny", "Deny the waiting tool call", policy.deny, "[ID]", Role.APPROVER),
                Command(
                    "rules", "List or remove what is always allowed", policy.rules, "[list | remove ID]", Role.APPROVER
                ),
                Command("answer", "Answer the agent's question", answers.command, "[ID] TEXT", examples=("B", "A, C")),
            ]
        },
        buttons=[
            ButtonHandler(cards.BUTTON_PREFIX, policy.clicked, Role.APPROVER),
            ButtonHandler(question_cards.BUTTON_PREFIX, answers.clicked, Role.ASKER),
        ],
        routes=PolicyRoutes(engine.approvals, answers, engine.remembered_rules).routes(),
        extensions=[TURN_WRAPPERS.add(budgets.limit_time, order=20), TURN_GUARDS.add(budgets.check_caps)],
    )
