"""Numbered replies, which stand in for buttons where a platform has none."""

from dataclasses import asdict, replace
from datetime import timedelta

from hub.core.address import Address
from hub.core.markup import literal
from hub.core.messages import Reply
from hub.engine.outbox.courier import SAID, Part
from hub.store.models import InboxRow, OutboxRow

_RESTS_FOR = timedelta(minutes=10)
"""A number is not used again so soon, or a late or second reply would decide the next question."""


async def with_numbers(row: OutboxRow) -> Reply:
    """Numbers go on from those that are open or just closed at the address, so that a reply fits only one message."""
    reply = row.reply
    if not reply.buttons:
        return reply
    if not row.first_choice:
        row.first_choice = await _last_taken(row) + 1
        offered = Part(**row.parts.get(SAID, {}))
        row.parts[SAID] = asdict(replace(offered, last_choice=row.first_choice + len(reply.buttons) - 1))
        await OutboxRow.filter(id=row.id, revision=row.revision).update(first_choice=row.first_choice, parts=row.parts)
    choices = [f"**{number}** {literal(button.label)}" for number, button in enumerate(reply.buttons, row.first_choice)]
    request = f"Reply with a number: {', '.join(choices)}."
    if row.address.thread is None and await InboxRow.exists(address=row.address, private=False, is_click=False):
        request += " Address the bot, as you do for a question."
    return replace(reply, footer="\n".join(filter(None, [request, reply.footer])))


async def token_chosen(address: Address, text: str) -> str | None:
    number = text.strip().removesuffix(".")
    for row in await _open(address) if number.isdecimal() and len(number) < 5 else ():
        if 0 <= (index := int(number) - row.first_choice) < len(row.buttons):
            return row.buttons[index]["token"]
    return None


async def _last_taken(row: OutboxRow) -> int:
    recent = await OutboxRow.filter(address=row.address, revised_at__gte=row.revised_at - _RESTS_FOR).only(
        "id", "parts"
    )
    resting = [each.parts.get(SAID, {}).get("last_choice", 0) for each in recent]
    return max([0, *resting, *(each.first_choice + len(each.buttons) - 1 for each in await _open(row.address))])


async def _open(address: Address) -> list[OutboxRow]:
    return await OutboxRow.filter(address=address, first_choice__gt=0)
