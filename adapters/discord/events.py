"""Discord's messages and clicks, in the hub's terms."""

import re

import discord
from discord.http import Route

from adapters.discord.errors import calling
from adapters.discord.places import Place
from hub.api import Address, Addressee, ChannelHost, Click, Inbound, Sender

WRITTEN = (discord.MessageType.default, discord.MessageType.reply)
"""The other types are notices, such as of a pin or a new thread."""

_MENTION = re.compile(r"<@[!&]?(\d+)>[ \t]*")


def inbound(client: discord.Client, channel: str, place: Place, message: discord.Message) -> Inbound | None:
    """None for a notice, and for the bot's own message."""
    if message.type not in WRITTEN or message.author == client.user:
        return None
    resolved = message.reference.resolved if message.reference else None
    quoted = resolved if isinstance(resolved, discord.Message) else None
    return Inbound(
        key=str(message.id),
        address=_address(channel, place, _answered(client, quoted) or message.id),
        sender=_sender(message.author),
        text=without_mention(client, message.content),
        addressee=Addressee.HUB if place.direct else _addressee(client, message, quoted),
        private=place.direct,
        quoted=quoted.content if quoted else "",
        id=str(message.id),
    )


def without_mention(client: discord.Client, content: str) -> str:
    own = _own_ids(client)
    return _MENTION.sub(lambda mention: "" if int(mention[1]) in own else mention[0], content).strip()


async def take_click(client: discord.Client, host: ChannelHost, interaction: discord.Interaction) -> None:
    """Stores the click, then acknowledges it. If storing fails, Discord tells the person that the click failed."""
    if interaction.type is not discord.InteractionType.component or not interaction.channel or not interaction.data:
        return
    address = _address(host.name, Place.of(interaction.channel), _answered(client, interaction.message))
    sender = _sender(interaction.user)
    await host.receive(Click(str(interaction.id), address, sender, str(interaction.data.get("custom_id"))))
    answer: dict[str, object] = {"type": discord.InteractionResponseType.deferred_message_update.value}
    if not host.admits(sender.id):
        notice = {
            "content": f"You are not on this hub's allow-list, so that did nothing. Your id is {sender.id}.",
            "flags": discord.MessageFlags(ephemeral=True).value,
        }
        answer = {"type": discord.InteractionResponseType.channel_message.value, "data": notice}
    path = "/interactions/{webhook_id}/{webhook_token}/callback"
    async with calling(host.clock):
        route = Route("POST", path, webhook_id=interaction.id, webhook_token=interaction.token)
        await client.http.request(route, json=answer)


def _address(channel: str, place: Place, root: int | None) -> Address:
    thread = None if place.direct else place.thread or root
    return Address(channel, str(place.chat), str(thread) if thread else None)


def _answered(client: discord.Client, message: discord.Message | None) -> int | None:
    """Where no thread could be made the bot answers with replies, and the message replied to names the conversation."""
    if message and message.author == client.user and message.reference:
        return message.reference.message_id
    return None


def _addressee(client: discord.Client, message: discord.Message, quoted: discord.Message | None) -> Addressee:
    mentioned = {*message.raw_mentions, *message.raw_role_mentions}
    if mentioned & _own_ids(client) or (quoted and quoted.author == client.user):
        return Addressee.HUB
    if _MENTION.match(message.content.lstrip()) or (quoted and quoted.author != message.author):
        return Addressee.OTHER
    return Addressee.NOBODY


def _own_ids(client: discord.Client) -> set[int]:
    """Discord's autocomplete offers the bot's managed role under the bot's name, so people mention either."""
    return {own.id for own in (client.user, *(guild.self_role for guild in client.guilds)) if own}


def _sender(user: discord.User | discord.Member) -> Sender:
    return Sender(str(user.id), user.display_name, user.bot)
