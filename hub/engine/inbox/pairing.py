"""Tells a stranger who writes directly their id, and a code that an owner can accept."""

import logging
import secrets
from datetime import timedelta

from hub.core.clock import Clock
from hub.core.markup import code_span, shorten, storable
from hub.core.messages import Inbound, Reply
from hub.engine.outbox.outbox import Outbox
from hub.store.models import Pairing
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

CODE_LIFETIME = timedelta(days=1)
_HOUR = timedelta(hours=1)
_MOST_AN_HOUR = 60
"""The most codes that one channel sends in an hour, so that strangers cannot use up its rate limit."""
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


def new_code() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(8))


class Pairings:
    """Sends pairing codes to strangers, at most one an hour to each."""

    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock

    @atomic
    async def greet(self, message: Inbound) -> None:
        address = message.address
        sender = message.sender
        now = self._clock.now()
        recent = Pairing.filter(channel=address.channel, at__gt=now - _HOUR)
        if await recent.filter(user=sender.id).exists() or await recent.count() >= _MOST_AN_HOUR:
            return
        name = shorten(storable(sender.name or sender.id), 80)
        pairing = await Pairing.create(
            code=new_code(), channel=address.channel, user=sender.id, name=name, address=address, at=now
        )
        text = (
            f"You are not allowed to use this hub yet. Your id is {code_span(sender.id)}. To be let in, give its "
            f"operator the pairing code `{pairing.code}`, which is good for a day."
        )
        await self._outbox.put(f"pairing:{pairing.code}", address, Reply(text), message.reply_to)
        log.info("%r (%r) asks to be let in: nightdesk people accept %s", name, sender.id, pairing.code)
