"""When a chat takes nothing any more, says elsewhere what could not go there."""

import logging

from hub.core.abilities import ReachesPeople
from hub.core.address import Address
from hub.core.channel import ChannelError
from hub.core.events import DeliveryFailed
from hub.core.markup import code_span, literal
from hub.core.messages import Reply
from hub.delivery.outbox import NOTICE
from hub.road import Road
from hub.sessions.message import message_key
from hub.store.models import OutboxRow, Turn

log = logging.getLogger(__name__)

_OPERATORS_CHAT = Address("web", "main")
_ELSEWHERE = "elsewhere:"


class Undelivered:
    def __init__(self, road: Road) -> None:
        self._road = road
        road.events.subscribe(DeliveryFailed, self._tell)

    async def _tell(self, event: DeliveryFailed) -> None:
        """The outbox first tries a plain notice in the same chat. Only when that fails too is the chat gone."""
        if not event.key.startswith(NOTICE):
            return
        row = await OutboxRow.get(id=int(event.key.removeprefix(NOTICE)))
        if row.key.startswith((_ELSEWHERE, "pairing:")):
            return
        turn = await Turn.get_or_none(key=row.key.removeprefix(message_key("")))
        failure = f"could not go to {code_span(str(row.address))}: {literal(row.problem)}"
        if turn and (direct := await self._direct_chat(turn)) and direct != row.address:
            footer = "\n\n".join(filter(None, [row.footer, f"You get this here, as it {failure}"]))
            await self._road.outbox.put(
                f"{_ELSEWHERE}{row.id}:asker", direct, Reply(row.text, footer, files=row.reply.files)
            )
        kept = f" It is kept: `nightdesk sessions export {turn.session_id}`." if turn else ""
        notify = self._road.settings.approvals.notify
        address = notify if notify and notify != row.address else _OPERATORS_CHAT
        # One message for each chat and day, however many results are stranded there.
        key = f"{_ELSEWHERE}{row.address}:{self._road.clock.now().date()}"
        await self._road.outbox.put(key, address, Reply(f"A message {failure}{kept}"))

    async def _direct_chat(self, turn: Turn) -> Address | None:
        channel = await self._road.links[turn.address.channel].channel()
        if not (isinstance(channel, ReachesPeople) and self._road.people.admits(turn.address.channel, turn.user)):
            return None
        try:
            return await channel.direct_chat(turn.user)
        except ChannelError as error:
            log.warning("%r cannot be reached directly: %s", turn.user, error)
            return None
