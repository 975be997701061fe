"""What Discord is told about the bot: its command, that command's completions, and the permissions that it needs."""

import hashlib
import json
from collections.abc import Sequence

import discord

from adapters.discord.errors import api_call
from adapters.discord.sdk_internals import RawApi
from adapters.toolkit import slash_command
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
    "name": slash_command.NAME,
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
    """Registers the slash command if it changed.

    Discord allows 200 new commands a day, which a crash loop could use up.
    """
    digest = hashlib.sha256(json.dumps([client.application_id, _DEFINITION]).encode()).hexdigest()
    if (await host.cursors()).get(CURSOR) != digest:
        async with api_call(host.clock):
            await RawApi(client).set_commands([_DEFINITION])
        await host.save_cursor(CURSOR, digest)


def completions(commands: Sequence[CommandInfo], typed: str) -> list[dict[str, str]]:
    """Returns the commands that start with the typed text.

    Nothing matches once a second word is begun, because Enter would replace the typed text with the first choice.
    """
    start = typed.lstrip().removeprefix("!").lower()
    matches = [command for command in commands if command.name.startswith(start)]
    matches.sort(key=lambda command: command.name != start)  # An exact match comes first.
    choices = []
    for command in matches[:MAX_CHOICES]:
        usage = f"{command.name} {command.arguments}".strip()
        choices.append({"name": f"{usage}: {command.summary}"[:MAX_CHOICE_LENGTH], "value": command.name})
    return choices
