"""Forwards messages whose chat can no longer be reached."""

import logging
from collections.abc import Mapping

from hub.core.abilities import ReachesPeople
from hub.core.address import Address
from hub.core.channel import ChannelError
from hub.core.clock import Clock
from hub.core.events import DeliveryFailed
from hub.core.markup import code_span, literal
from hub.core.messages import Reply
from hub.core.tasks import Tasks
from hub.engine.inbox.people import People
from hub.engine.outbox.connection import ChannelConnection
from hub.engine.outbox.outbox import NOTICE, Outbox
from hub.engine.turns.message import message_key
from hub.settings.schema import Settings
from hub.store.models import OutboxRow, Turn
from hub.store.models.messages import Delivery
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

_OPERATORS_CHAT = Address("web", "main")
_FORWARDED_PREFIX = "elsewhere:"


class Undelivered:
    """This service forwards a message whose chat is gone to the person who asked, and tells the operator.

    When a message fails, the outbox first tries a plain notice in the same chat. The chat counts as gone only if that
    fails too. The failed notice stays in the outbox until the message has been forwarded, so a crash loses nothing.
    """

    def __init__(
        self,
        outbox: Outbox,
        connections: Mapping[str, ChannelConnection],
        people: People,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._outbox = outbox
        self._connections = connections
        self._people = people
        self._settings = settings
        self._clock = clock
        self._tasks = Tasks()

    async def start(self) -> None:
        for notice in await OutboxRow.filter(state=Delivery.FAILED, key__startswith=NOTICE).only("id", "key"):
            self._tasks.start(self._handle_failed_notice(notice.key))

    async def close(self) -> None:
        await self._tasks.close()

    async def on_delivery_failed(self, event: DeliveryFailed) -> None:
        if event.key.startswith(NOTICE):
            await self._handle_failed_notice(event.key)

    async def _handle_failed_notice(self, notice_key: str) -> None:
        """A notice's key holds the id of the message that it is about."""
        row = await OutboxRow.get_or_none(id=int(notice_key.removeprefix(NOTICE)))
        if row is None:
            return
        turn = await Turn.get_or_none(key=row.key.removeprefix(message_key("")))
        direct = await self._direct_chat(turn) if turn else None
        await self._forward(notice_key, row, turn, direct)

    @atomic
    async def _forward(self, notice_key: str, row: OutboxRow, turn: Turn | None, direct: Address | None) -> None:
        """Sends the message to the asker's direct chat, if there is one, and tells the operator that it failed."""
        # Only the call that deletes the notice goes on, so nothing is forwarded twice.
        deleted = await OutboxRow.filter(key=notice_key, state=Delivery.FAILED).delete()
        if not deleted or row.key.startswith((_FORWARDED_PREFIX, "pairing:")):
            return
        failure = f"could not go to {code_span(str(row.address))}: {literal(row.problem)}"
        if direct and direct != row.address:
            footer = "\n\n".join(filter(None, [row.footer, f"You get this here, as it {failure}"]))
            await self._outbox.put(
                f"{_FORWARDED_PREFIX}{row.id}:asker", direct, Reply(row.text, footer, files=row.reply.files)
            )
        kept = f" It is kept: `nightdesk sessions export {turn.session_id}`." if turn else ""
        notify = self._settings.approvals.notify
        address = notify if notify and notify != row.address else _OPERATORS_CHAT
        # This key allows one message for each chat and day, however many deliveries fail there.
        key = f"{_FORWARDED_PREFIX}{row.address}:{self._clock.now().date()}"
        await self._outbox.put(key, address, Reply(f"A message {failure}{kept}"))

    async def _direct_chat(self, turn: Turn) -> Address | None:
        """Returns the asker's direct chat, if they are still a member and their platform can open one."""
        connection = self._connections.get(turn.address.channel)
        channel = await connection.channel() if connection else None
        if not (isinstance(channel, ReachesPeople) and self._people.admits(turn.address.channel, turn.user)):
            return None
        try:
            return await channel.direct_chat(turn.user)
        except ChannelError as error:
            log.warning("%r cannot be reached directly: %s", turn.user, error)
            return None
