"""Numbered replies, which stand in for buttons where a platform has none."""

from dataclasses import asdict, replace
from datetime import timedelta

from hub.core.address import Address
from hub.core.markup import literal
from hub.core.messages import Reply
from hub.engine.outbox.courier import SAID, Part
from hub.store.models import InboxRow, OutboxRow

_REUSE_AFTER = timedelta(minutes=10)
"""A number is not used again so soon, or a late or second reply would decide the next question."""


async def with_numbers(row: OutboxRow) -> Reply:
    """Returns the row's reply with its buttons listed as numbers.

    The numbers go on from those that are open or just closed at the address, so that a reply fits only one message.
    """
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
    """Returns the token of the open button that the text names by its number, if there is one."""
    number = text.strip().removesuffix(".")
    if not number.isdecimal() or len(number) > 4:
        return None
    for row in await _rows_with_open_choices(address):
        index = int(number) - row.first_choice
        if 0 <= index < len(row.buttons):
            return row.buttons[index]["token"]
    return None


async def _last_taken(row: OutboxRow) -> int:
    """Returns the highest number at the row's address that is open or was used a short while ago."""
    recent = await OutboxRow.filter(address=row.address, revised_at__gte=row.revised_at - _REUSE_AFTER).only(
        "id", "parts"
    )
    recently_used = [each.parts.get(SAID, {}).get("last_choice", 0) for each in recent]
    return max(
        [
            0,
            *recently_used,
            *(each.first_choice + len(each.buttons) - 1 for each in await _rows_with_open_choices(row.address)),
        ]
    )


async def _rows_with_open_choices(address: Address) -> list[OutboxRow]:
    return await OutboxRow.filter(address=address, first_choice__gt=0)
