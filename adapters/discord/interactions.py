"""Slash commands, their completions, and clicks."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import discord
from discord import InteractionResponseType as Response

from adapters.discord.commands import completions
from adapters.discord.errors import FORBIDDEN, DiscordRefusal, api_call
from adapters.discord.events import read_click, read_command, typed_text
from adapters.discord.posting import DiscordPoster
from adapters.discord.sdk_internals import RawApi
from adapters.toolkit import slash_command
from adapters.toolkit.interactions import InteractionResult, InteractionRunner, StoreCall
from hub.api import ChannelError, ChannelHost, Inbound, Undeliverable

RECEIVED = "Received."
NOT_INVITED = (
    "The bot cannot answer here. Ask an admin to let it view this channel and send messages, or write to it directly."
)


class DiscordInteractions:
    """Stores slash commands and clicks, acknowledges them, and answers requests for completions."""

    def __init__(self, client: discord.Client, host: ChannelHost, poster: DiscordPoster) -> None:
        self._client = client
        self._api = RawApi(client)
        self._host = host
        self._poster = poster
        self._runner = InteractionRunner(host.clock)

    async def close(self) -> None:
        await self._runner.close()

    async def handle(self, interaction: discord.Interaction) -> None:
        match interaction.type:
            case discord.InteractionType.autocomplete:
                commands = self._host.commands() if self._host.admits(str(interaction.user.id)) else ()
                choices = completions(commands, typed_text(interaction))
                await self._acknowledge(interaction, Response.autocomplete_result, {"choices": choices})
            case discord.InteractionType.component:
                await self._answer(interaction, partial(self._click, interaction))
            case discord.InteractionType.application_command:
                await self._answer(interaction, partial(self._command, interaction))

    async def _answer(self, interaction: discord.Interaction, store: StoreCall) -> None:
        """Stores the interaction and acknowledges it.

        The agent's answer is not a deferred response but an ordinary message, because an interaction's token expires.
        """
        acknowledged = asyncio.Event()

        async def notify(text: str) -> None:
            await acknowledged.wait()
            async with api_call(self._host.clock):
                await self._api.send_follow_up(interaction, _ephemeral(text))

        try:
            outcome = await self._runner.run(str(interaction.id), store, notify)
            sender = str(interaction.user.id)
            if not self._host.admits(sender):
                outcome = InteractionResult(slash_command.refusal(sender))
            if interaction.type is discord.InteractionType.component and not outcome.problem:
                await self._acknowledge(interaction, Response.deferred_message_update)
            else:
                await self._acknowledge(interaction, Response.channel_message, _ephemeral(outcome.notice or RECEIVED))
        finally:
            acknowledged.set()

    async def _click(self, interaction: discord.Interaction) -> None:
        await self._host.receive(read_click(self._client, self._host.name, interaction))

    async def _command(self, interaction: discord.Interaction) -> None:
        typed = read_command(self._host.name, interaction)
        if not self._host.admits(typed.sender.id):
            return
        try:
            if command := slash_command.as_command(self._host, typed.text):
                await self._check_access(interaction)
                await self._host.receive(replace(typed, text=command))
            else:
                await self._ask(typed)
        except DiscordRefusal as refusal:
            if refusal.code in FORBIDDEN:
                raise Undeliverable(NOT_INVITED) from refusal
            raise

    async def _check_access(self, interaction: discord.Interaction) -> None:
        """Raises if the channel is hidden from the bot.

        Other failures are ignored, so that they cannot block a `stop`.
        """
        if interaction.guild_id and interaction.channel_id and not interaction.app_permissions.view_channel:
            try:
                async with api_call(self._host.clock):
                    await self._api.get_channel(interaction.channel_id)
            except ChannelError as error:
                if isinstance(error, DiscordRefusal) and error.code in FORBIDDEN:
                    raise

    async def _ask(self, question: Inbound) -> None:
        """Posts the question as a quote, starts a thread on it, and passes the question to the hub."""
        address = question.address
        root = await self._poster.quote(
            address, slash_command.quotation(question.sender.name, question.text), question.key
        )
        if not question.private and not address.thread:
            address = replace(address, thread=root)
            # If this fails, the first answer tries to start the thread again, and otherwise uses replies.
            with suppress(ChannelError):
                await self._poster.start_thread(address, question.text)
        try:
            await self._host.receive(replace(question, address=address, id=root))
        except Exception:
            # If the quote stayed, it would look as if the hub had accepted the question.
            with suppress(ChannelError):
                await self._poster.delete(question.address, root)
            raise

    async def _acknowledge(
        self, interaction: discord.Interaction, kind: Response, data: Mapping[str, Any] | None = None
    ) -> None:
        answer: dict[str, Any] = {"type": kind.value}
        if data:
            answer["data"] = data
        async with api_call(self._host.clock):
            await self._api.answer_interaction(interaction, answer)


def _ephemeral(text: str) -> dict[str, Any]:
    flags = discord.MessageFlags(ephemeral=True).value
    return {"content": text, "flags": flags, "allowed_mentions": discord.AllowedMentions.none().to_dict()}
