"""Declares the routes of the terminal's and the web page's chats."""

from hub.core.events import MessageHandled, TurnFinished
from hub.engine.engine import Engine
from hub.engine.extension_points import MESSAGE_VERDICTS
from hub.engine.feature import Feature, Subscription
from hub.engine.localchat.routes import LocalChatRoutes
from hub.engine.localchat.view import ChatReader


def build(engine: Engine) -> Feature:
    changes = engine.local_chat_changes
    reader = ChatReader(engine.outbox, engine.extensions.of(MESSAGE_VERDICTS), engine.redactor)
    return Feature(
        name="localchat",
        routes=LocalChatRoutes(engine.inbox, reader, changes, engine.file_tickets, engine.blobs, engine.clock).routes(),
        subscriptions=[
            Subscription(MessageHandled, lambda event: changes.announce(event.address)),
            Subscription(TurnFinished, lambda event: changes.announce(event.address)),
        ],
    )
