"""Slash commands, their completions, and clicks."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import discord
from discord import InteractionResponseType as Response
from discord.http import Route

from adapters.discord.commands import completions
from adapters.discord.errors import FORBIDDEN, DiscordRefusal, calling
from adapters.discord.events import read_click, read_command, typed_text
from adapters.discord.posting import Poster
from adapters.toolkit import desk
from adapters.toolkit.errands import ActionResult, Errands, Step
from hub.api import ChannelError, ChannelHost, Inbound, Undeliverable

TAKEN = "Received."
NOT_INVITED = (
    "The bot cannot answer here. Ask an admin to let it view this channel and send messages, or write to it directly."
)


class DiscordInteractions:
    def __init__(self, client: discord.Client, host: ChannelHost, poster: Poster) -> None:
        self._client = client
        self._host = host
        self._poster = poster
        self._errands = Errands(host.clock)

    async def close(self) -> None:
        await self._errands.close()

    async def take(self, interaction: discord.Interaction) -> None:
        match interaction.type:
            case discord.InteractionType.autocomplete:
                commands = self._host.commands() if self._host.admits(str(interaction.user.id)) else ()
                choices = completions(commands, typed_text(interaction))
                await self._acknowledge(interaction, Response.autocomplete_result, {"choices": choices})
            case discord.InteractionType.component:
                await self._answer(interaction, partial(self._click, interaction))
            case discord.InteractionType.application_command:
                await self._answer(interaction, partial(self._command, interaction))

    async def _answer(self, interaction: discord.Interaction, store: Step) -> None:
        """Answers go out as ordinary messages, which outlive an interaction's token, so nothing here is deferred."""
        acknowledged = asyncio.Event()

        async def tell(text: str) -> None:
            await acknowledged.wait()
            await self._post(
                "/webhooks/{webhook_id}/{webhook_token}", interaction.application_id, interaction, _private(text)
            )

        try:
            outcome = await self._errands.attempt(str(interaction.id), store, tell)
            if not self._host.admits(sender := str(interaction.user.id)):
                outcome = ActionResult(desk.refusal(sender))
            if interaction.type is discord.InteractionType.component and not outcome.problem:
                await self._acknowledge(interaction, Response.deferred_message_update)
            else:
                await self._acknowledge(interaction, Response.channel_message, _private(outcome.notice or TAKEN))
        finally:
            acknowledged.set()

    async def _click(self, interaction: discord.Interaction) -> None:
        await self._host.receive(read_click(self._client, self._host.name, interaction))

    async def _command(self, interaction: discord.Interaction) -> None:
        typed = read_command(self._host.name, interaction)
        if not self._host.admits(typed.sender.id):
            return
        try:
            if command := desk.as_command(self._host, typed.text):
                await self._check_access(interaction)
                await self._host.receive(replace(typed, text=command))
            else:
                await self._ask(typed)
        except DiscordRefusal as refusal:
            if refusal.code in FORBIDDEN:
                raise Undeliverable(NOT_INVITED) from refusal
            raise

    async def _check_access(self, interaction: discord.Interaction) -> None:
        """A command can be typed in a channel that is hidden from the bot. No other failure may hold up a `stop`."""
        if interaction.guild_id and interaction.channel_id and not interaction.app_permissions.view_channel:
            try:
                async with calling(self._host.clock):
                    await self._client.http.get_channel(interaction.channel_id)
            except ChannelError as error:
                if isinstance(error, DiscordRefusal) and error.code in FORBIDDEN:
                    raise

    async def _ask(self, question: Inbound) -> None:
        address = question.address
        root = await self._poster.quote(address, desk.quotation(question.sender.name, question.text), question.key)
        if not question.private and not address.thread:
            address = replace(address, thread=root)
            # The first answer tries again, and falls back on replies.
            with suppress(ChannelError):
                await self._poster.start_thread(address, question.text)
        try:
            await self._host.receive(replace(question, address=address, id=root))
        except Exception:
            # Left there, it would look as if it had been taken.
            with suppress(ChannelError):
                await self._poster.delete(question.address, root)
            raise

    async def _acknowledge(
        self, interaction: discord.Interaction, kind: Response, data: Mapping[str, Any] | None = None
    ) -> None:
        answer = {"type": kind.value, **({"data": data} if data else {})}
        await self._post("/interactions/{webhook_id}/{webhook_token}/callback", interaction.id, interaction, answer)

    async def _post(self, path: str, owner: int, interaction: discord.Interaction, body: Mapping[str, Any]) -> None:
        async with calling(self._host.clock):
            route = Route("POST", path, webhook_id=owner, webhook_token=interaction.token)
            await self._client.http.request(route, json=body)


def _private(text: str) -> dict[str, Any]:
    flags = discord.MessageFlags(ephemeral=True).value
    return {"content": text, "flags": flags, "allowed_mentions": discord.AllowedMentions.none().to_dict()}
