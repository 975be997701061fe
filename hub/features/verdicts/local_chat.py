"""Tells the terminal and web chats which of their messages report a verdict."""

from collections.abc import Sequence

from hub.core.address import Address
from hub.engine.localchat.view import MessageVerdict
from hub.features.verdicts.models import Judgement


async def verdicts_of_messages(address: Address, keys: Sequence[str]) -> dict[str, MessageVerdict]:
    judgements = await Judgement.filter(address=address, key__in=keys)
    return {each.key: MessageVerdict(id=each.id, pictures=each.report["pictures"]) for each in judgements}
