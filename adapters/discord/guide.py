"""How a Discord bot is made, and whether its token and intent are good."""

from collections.abc import Mapping
from http import HTTPStatus

from adapters.toolkit.asking import ask
from hub.api import ChannelError, Credential, Guide

BAD_TOKEN = (
    "Discord refused the bot's token. In the Developer Portal, open Bot, press Reset Token, "
    "and put the new one in the channel's `token` setting."
)
MISSING_INTENT = (
    "Discord does not let the bot read messages. In the Developer Portal, open Bot, "
    "and turn on Message Content Intent under Privileged Gateway Intents."
)
_MESSAGE_CONTENT = 1 << 18 | 1 << 19
"""An application's flag for the intent: one for verified bots, one for the others."""


async def _check(token: str, table: Mapping[str, object]) -> str:
    url = f"{str(table['api_url']).rstrip('/')}/oauth2/applications/@me"
    said = await ask("Discord", "GET", url, f"Bot {token}")
    if said.status == HTTPStatus.UNAUTHORIZED:
        raise ChannelError(BAD_TOKEN)
    if said.status != HTTPStatus.OK:
        raise ChannelError(f"Discord refused the call (HTTP {said.status}). Check api_url.")
    if not said.body.get("flags", 0) & _MESSAGE_CONTENT:
        raise ChannelError(MISSING_INTENT)
    return f"The token is that of {said.body.get('name')}, which may read messages."


GUIDE = Guide(
    steps=(
        "At https://discord.com/developers/applications make an application.",
        "Under Bot, turn on Message Content Intent.",
        "Later, open the invite link that `nightdesk up` prints, and choose your server.",
    ),
    credentials=(Credential("token", "Under Bot, press Reset Token and copy it.", _check),),
    own_id="Turn on Developer Mode under Settings, Advanced. Right-click your name, and choose Copy User ID.",
)
