"""Follows a chat to which its platform has given a new id."""

from dataclasses import replace

from tortoise import Model

from hub.core.address import Address
from hub.core.turns import UNFINISHED
from hub.store import models
from hub.store.fields import AddressField, AskerField
from hub.store.registry import all_models, fields_by_name
from hub.store.transactions import atomic


@atomic
async def move_chat(old: Address, new: Address, configured_workspace: str | None) -> None:
    """Replaces the old address with the new one in every table.

    It goes by the columns' types, so no table is forgotten. A model opts out with `follows_a_moved_chat = False`.
    """
    # A message's id means another message in the new chat.
    await models.Turn.filter(address=old, status__in=UNFINISHED).update(reply_to=None)
    for model in all_models():
        if not getattr(model, "follows_a_moved_chat", True):
            continue
        for name, field in fields_by_name(model).items():
            if isinstance(field, AddressField):
                would_collide = field.unique and await model.filter(**{name: new}).exists()
                if not would_collide:
                    await model.filter(**{name: old}).update(**{name: new})
            elif isinstance(field, AskerField):
                await _move_askers(model, name, old, new)
    # The settings know the chat by its old id.
    if configured_workspace and not await models.Binding.exists(chat=new):
        await models.Binding.create(chat=new, workspace=configured_workspace)


async def _move_askers(model: type[Model], name: str, old: Address, new: Address) -> None:
    for row in await model.filter(**{f"{name}__contains": old.chat}):
        asker = getattr(row, name)
        if asker.address == old:
            await model.filter(pk=row.pk).update(**{name: replace(asker, address=new, reply_to=None)})
