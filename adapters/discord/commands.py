"""What Discord is told about the bot: its command, that command's completions, and the permissions that it needs."""

import hashlib
import json
from collections.abc import Sequence

import discord
from discord.http import Route

from adapters.discord.errors import calling
from adapters.toolkit import desk
from hub.api import ChannelHost, CommandInfo

CURSOR = "commands"
MAX_CHOICES = 25
MAX_CHOICE_LENGTH = 100
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    create_public_threads=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
    add_reactions=True,
)
_IN_SERVERS = 0
_IN_DIRECT_CHATS = 1
_DEFINITION = {
    "name": desk.NAME,
    "type": discord.AppCommandType.chat_input.value,
    "description": "Ask the team's coding agent, or give a command",
    "contexts": [_IN_SERVERS, _IN_DIRECT_CHATS],
    "options": [
        {
            "name": "text",
            "type": discord.AppCommandOptionType.string.value,
            "description": "A question, or a command such as help",
            "required": False,
            "autocomplete": True,
        }
    ],
}


def invite_link(application_id: int) -> str:
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS)


async def register(client: discord.Client, host: ChannelHost) -> None:
    """Only when it changed, as Discord takes 200 new commands a day and a crash loop could use them up."""
    digest = hashlib.sha256(json.dumps([client.application_id, _DEFINITION]).encode()).hexdigest()
    if (await host.cursors()).get(CURSOR) != digest:
        route = Route("PUT", "/applications/{application_id}/commands", application_id=client.application_id)
        async with calling(host.clock):
            await client.http.request(route, json=[_DEFINITION])
        await host.save_cursor(CURSOR, digest)


def completions(commands: Sequence[CommandInfo], typed: str) -> list[dict[str, str]]:
    """None once the first word is over, as Enter would replace what was typed with the first of them."""
    start = typed.lstrip().removeprefix("!").lower()
    matches = sorted((c for c in commands if c.name.startswith(start)), key=lambda command: command.name != start)
    return [
        {"name": f"{f'{c.name} {c.arguments}'.strip()}: {c.summary}"[:MAX_CHOICE_LENGTH], "value": c.name}
        for c in matches[:MAX_CHOICES]
    ]
