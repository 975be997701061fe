"""How a Telegram bot is made, and whether its token is good."""

from collections.abc import Mapping
from urllib.parse import quote

from adapters.toolkit.credential_check import request_json
from hub.api import ChannelError, Credential, Guide

BAD_TOKEN = (
    "Telegram rejected the bot token. Copy it again from @BotFather into the channel's token setting,"
    " and check api_url if you set one."
)
HAS_WEBHOOK = (
    "This Telegram bot has a webhook, so it cannot be polled. Remove that with the Bot API's"
    " deleteWebhook method, or make a separate bot with @BotFather."
)


async def _check(token: str, settings: Mapping[str, object]) -> str:
    """Checks the token. It does not call getUpdates, which would interrupt a running hub's poll."""
    base = f"{str(settings['api_url']).rstrip('/')}/bot{quote(token, safe=':')}"
    me = (await request_json("Telegram", "POST", f"{base}/getMe")).body.get("result")
    if not isinstance(me, dict):
        raise ChannelError(BAD_TOKEN)
    webhook = (await request_json("Telegram", "POST", f"{base}/getWebhookInfo")).body.get("result")
    if isinstance(webhook, dict) and webhook.get("url"):
        raise ChannelError(HAS_WEBHOOK)
    found = f"The token belongs to @{me.get('username')}."
    if me.get("can_read_all_group_messages") is False:
        return f"{found} In groups it sees only commands and replies, until /setprivacy at @BotFather disables that."
    return found


GUIDE = Guide(
    steps=("Send /newbot to @BotFather in Telegram, and choose a name.",),
    credentials=(Credential("token", "Copy the token from BotFather's answer.", _check),),
    own_id="Your id is a number. If you do not know it, leave this empty: the bot gives you a pairing code.",
)
