"""Declares the team feature: members and their roles, linked accounts, and messages for chats that are gone."""

from hub.core.commands import Topic
from hub.core.events import DeliveryFailed
from hub.engine.engine import Engine
from hub.engine.extension_points import TURN_WRAPPERS
from hub.engine.feature import Feature, Subscription
from hub.features.team.commands import TeamCommands
from hub.features.team.members import Members
from hub.features.team.routes import MemberRoutes
from hub.features.team.undelivered import Undelivered


def build(engine: Engine) -> Feature:
    members = Members(engine.people, engine.queue, engine.outbox, engine.audit, engine.clock)
    commands = TeamCommands(members, engine.people, engine.sessions, engine.settings, engine.audit, engine.clock)
    undelivered = Undelivered(engine.outbox, engine.connections, engine.people, engine.settings, engine.clock)
    return Feature(
        name="team",
        commands={Topic.TEAM: commands.commands()},
        routes=MemberRoutes(members).routes(),
        extensions=[TURN_WRAPPERS.add(members.refuse_removed_members, 200)],
        subscriptions=[Subscription(DeliveryFailed, undelivered.on_delivery_failed)],
        services=[undelivered],
    )
