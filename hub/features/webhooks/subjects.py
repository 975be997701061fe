"""Keeps the deliveries about one pull request or alert in one thread and one session."""

import secrets
from contextlib import suppress
from datetime import datetime

from hub.core.abilities import OpensThreads
from hub.core.address import Address
from hub.core.messages import Reply
from hub.core.turns import UNFINISHED, Asker
from hub.engine.engine import Engine
from hub.features.webhooks.models import WebhookSubject
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import atomic

CHANNEL_PATIENCE = 20
ROOT_PATIENCE = 120
"""Seconds. After these the work goes on without a thread, and answers in the chat itself."""
_LEAST_PATIENCE = 2


class Subjects:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._started = engine.clock.now()

    async def place(self, subject: WebhookSubject, chat: Address, heading: str, since: datetime) -> Address:
        """Where its answers go. `since` is when the delivery came, so that a queue of them does not wait in turn."""
        if not subject.thread and not chat.thread and (link := self._engine.links.get(chat.channel)):
            clock = self._engine.clock
            outbox = self._engine.outbox
            key = f"subject:{subject.id}"
            waited = (clock.now() - max(since, self._started)).total_seconds()
            with suppress(TimeoutError):
                async with clock.timeout(max(CHANNEL_PATIENCE - waited, _LEAST_PATIENCE)):
                    channel = await link.channel()
                if isinstance(channel, OpensThreads):
                    await outbox.put(key, chat, Reply(heading))
                    async with clock.timeout(max(ROOT_PATIENCE - waited, _LEAST_PATIENCE)):
                        root = await outbox.posted_as(key)
                    if root:
                        subject.thread = channel.thread_on(chat, root)
                        await subject.save()
        return subject.thread or chat

    async def session(self, subject: WebhookSubject) -> Session | None:
        """In its own thread that is the session which people talk to, also after `!new`."""
        current = await self._engine.sessions.current(subject.thread) if subject.thread else None
        return current or await Session.filter(id=subject.session or "").select_related("checkout").first()

    @atomic
    async def join(self, subject: WebhookSubject, asker: Asker, workspace: str | None, start: str | None) -> Session:
        session = await self.session(subject) or await self._engine.sessions.open(
            asker, workspace=workspace, start=start
        )
        if subject.thread:
            await Session.filter(id=session.id).update(address=subject.thread, conversation=subject.thread)
        await WebhookSubject.filter(id=subject.id).update(session=session.id)
        return session

    async def move(self, session: Session, start: str | None) -> bool:
        """Gives the session a fresh checkout, unless it has work to finish first. The old one's branch stays."""
        old = session.checkout
        unfinished = Turn.filter(session_id=session.id, status__in=UNFINISHED)

        @atomic
        async def switch() -> bool:
            if await unfinished.exists():
                return False
            new = await CheckoutRow.create(id=secrets.token_hex(5), workspace=old.workspace, start=start)
            await Session.filter(id=session.id).update(checkout_id=new.id, agent_session=None)
            return True

        if await unfinished.exists():
            return False
        async with self._engine.checkouts.lock(old.id):
            await self._engine.runner.close_session(session.id, forget=True)
            if not await switch():
                return False
        await self._engine.checkouts.retire(old)
        return True
