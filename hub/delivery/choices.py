"""Numbered replies, which stand in for buttons where a platform has none."""

from dataclasses import replace

from hub.core.address import Address
from hub.core.markup import literal
from hub.core.messages import Reply
from hub.store.models import OutboxRow


async def with_numbers(row: OutboxRow) -> Reply:
    """Numbers go on from those that are still open at the address, so that a reply fits only one message."""
    reply = row.reply
    if not reply.buttons:
        return reply
    if not row.first_choice:
        row.first_choice = max((each.first_choice + len(each.buttons) for each in await _open(row.address)), default=1)
        await OutboxRow.filter(id=row.id, revision=row.revision).update(first_choice=row.first_choice)
    choices = [f"**{number}** {literal(button.label)}" for number, button in enumerate(reply.buttons, row.first_choice)]
    return replace(reply, footer="\n".join(filter(None, [f"Reply with a number: {', '.join(choices)}.", reply.footer])))


async def token_chosen(address: Address, text: str) -> str | None:
    number = text.strip().removesuffix(".")
    for row in await _open(address) if number.isdecimal() and len(number) < 5 else ():
        if 0 <= (index := int(number) - row.first_choice) < len(row.buttons):
            return row.buttons[index]["token"]
    return None


async def _open(address: Address) -> list[OutboxRow]:
    return await OutboxRow.filter(address=address, first_choice__gt=0)
