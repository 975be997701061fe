"""When a chat takes nothing any more, says elsewhere what could not go there."""

import logging

from hub.core.abilities import ReachesPeople
from hub.core.address import Address
from hub.core.channel import ChannelError
from hub.core.events import DeliveryFailed
from hub.core.markup import code_span, literal
from hub.core.messages import Reply
from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.engine.outbox.outbox import NOTICE
from hub.engine.turns.message import message_key
from hub.store.models import OutboxRow, Turn
from hub.store.models.messages import Delivery
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

_OPERATORS_CHAT = Address("web", "main")
_ELSEWHERE = "elsewhere:"


class Undelivered:
    """The outbox first tries a plain notice in the same chat. Only when that fails too is the chat gone.

    The failed notice stays in the outbox until it has been passed on, so a crash loses none.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._tasks = Tasks()
        engine.events.subscribe(DeliveryFailed, lambda event: self._pass_on(event.key))
        engine.services.append(self)

    async def start(self) -> None:
        for notice in await OutboxRow.filter(state=Delivery.FAILED, key__startswith=NOTICE).only("id", "key"):
            self._tasks.start(self._pass_on(notice.key))

    async def close(self) -> None:
        await self._tasks.close()

    async def _pass_on(self, key: str) -> None:
        if key.startswith(NOTICE) and (row := await OutboxRow.get_or_none(id=int(key.removeprefix(NOTICE)))):
            turn = await Turn.get_or_none(key=row.key.removeprefix(message_key("")))
            await self._tell(key, row, turn, await self._direct_chat(turn) if turn else None)

    @atomic
    async def _tell(self, notice: str, row: OutboxRow, turn: Turn | None, direct: Address | None) -> None:
        is_owed = await OutboxRow.filter(key=notice, state=Delivery.FAILED).delete()
        if not is_owed or row.key.startswith((_ELSEWHERE, "pairing:")):
            return
        failure = f"could not go to {code_span(str(row.address))}: {literal(row.problem)}"
        if direct and direct != row.address:
            footer = "\n\n".join(filter(None, [row.footer, f"You get this here, as it {failure}"]))
            await self._engine.outbox.put(
                f"{_ELSEWHERE}{row.id}:asker", direct, Reply(row.text, footer, files=row.reply.files)
            )
        kept = f" It is kept: `nightdesk sessions export {turn.session_id}`." if turn else ""
        notify = self._engine.settings.approvals.notify
        address = notify if notify and notify != row.address else _OPERATORS_CHAT
        # One message for each chat and day, however many results are stranded there.
        key = f"{_ELSEWHERE}{row.address}:{self._engine.clock.now().date()}"
        await self._engine.outbox.put(key, address, Reply(f"A message {failure}{kept}"))

    async def _direct_chat(self, turn: Turn) -> Address | None:
        link = self._engine.links.get(turn.address.channel)
        channel = await link.channel() if link else None
        if not (isinstance(channel, ReachesPeople) and self._engine.people.admits(turn.address.channel, turn.user)):
            return None
        try:
            return await channel.direct_chat(turn.user)
        except ChannelError as error:
            log.warning("%r cannot be reached directly: %s", turn.user, error)
            return None
