"""Tells a number that presses a button from one that answers the agent."""

import re

from hub.engine.outbox.choices import token_chosen
from hub.store.models import InboxRow, OutboxRow, Turn


async def button_token_meant(row: InboxRow) -> str | None:
    """Returns the token of the button that a message with just a number presses, if it presses one.

    A card may stay open for days. If the agent has since listed choices of its own, the number is meant for those.
    """
    if row.attachments:
        return None
    token = await token_chosen(row.address, row.text)
    if not token:
        return None
    number = int(row.text.strip().removesuffix("."))
    last = await Turn.filter(session__conversation=row.address).order_by("-id").first()
    if not (last and re.search(rf"^[\s*(]*{number}[.):]", last.answer, re.MULTILINE)):
        return token
    newer_cards = OutboxRow.filter(address=row.address, first_choice__gt=0, revised_at__gte=last.created_at)
    return token if await newer_cards.exists() else None
