"""One connection to the gateway, and what is done with its events."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import discord

from adapters.discord import commands
from adapters.discord.catch_up import CatchUp
from adapters.discord.cursors import DiscordCursors
from adapters.discord.errors import DiscordRefusal, calling, unreachable
from adapters.discord.events import read_edit
from adapters.discord.guide import BAD_TOKEN
from adapters.discord.identifies import Identifies
from adapters.discord.interactions import DiscordInteractions
from adapters.discord.lanes import ChannelQueues
from adapters.discord.messages import Messages
from adapters.discord.places import DiscordPlace
from adapters.discord.posting import Poster
from adapters.discord.settings import DiscordSettings
from adapters.discord.transport import DiscordTransport
from hub.api import ChannelError, ChannelHost, Revision

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
GUILD_WAIT_SECONDS = 0.2
CACHED_MESSAGES = 200
"""One that has left the cache costs a call more, if it is needed at all."""
SAVE_SECONDS = 10
CLOSE_SECONDS = 3
AUTHENTICATION_FAILED = 4004
DISALLOWED_INTENTS = 4014

log = logging.getLogger(__name__)

# The hub has no use for voice, so its missing libraries deserve no warning.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class DiscordClient(discord.Client):
    """The SDK starts a task for each event, in order. Handlers keep that order by not waiting."""

    def __init__(
        self, settings: DiscordSettings, host: ChannelHost, cursors: DiscordCursors, identifies: Identifies
    ) -> None:
        super().__init__(intents=INTENTS, max_messages=CACHED_MESSAGES, guild_ready_timeout=GUILD_WAIT_SECONDS)
        self._transport = DiscordTransport(asyncio.get_running_loop(), settings, host.clock)
        self.http = self._connection.http = self._transport
        self._token = settings.token
        self._host = host
        self._cursors = cursors
        self._identifies = identifies
        self._lanes = ChannelQueues(self, host, cursors)
        self._catch_up = CatchUp(self, host, cursors, self._lanes)
        self.poster = Poster(self, host.clock)
        self.messages = Messages(self, host.clock)
        self._interactions = DiscordInteractions(self, host, self.poster)

    async def serve(self) -> None:
        """Receives until cancelled, or until the connection fails in a way that resuming does not fix."""
        self._lanes.spawn(self._keep_house())
        try:
            await self._listen()
        finally:
            await self._shut_down()

    async def _listen(self) -> None:
        async with calling(self._host.clock):
            await self.login(self._token.get_secret_value())
        if self.application_id:
            self._host.announce(f"Invite the Discord bot to a server: {commands.invite_link(self.application_id)}")
        self._lanes.spawn(self._register())
        self._identifies.check_intent(self.application_flags)
        await self._identifies.spend()
        try:
            await self.connect(reconnect=False)
        except discord.ConnectionClosed as closed:
            if closed.code == DISALLOWED_INTENTS:
                raise self._identifies.intent_refused() from closed
            if closed.code == AUTHENTICATION_FAILED:
                raise ChannelError(BAD_TOKEN) from closed
            raise ChannelError(f"Discord closed the connection with code {closed.code}.") from closed
        except (aiohttp.ClientError, OSError) as error:
            raise unreachable(error, "gateway_url") from error
        except AttributeError:
            # How the SDK fails when its first socket is closed before the greeting.
            if self.ws:
                raise
        raise ChannelError("Discord closed the connection.")

    async def _register(self) -> None:
        try:
            await self._lanes.retrying(partial(commands.register, self, self._host))
        except DiscordRefusal as refusal:
            log.warning("%s: the slash command is not registered. %s", self._host.name, refusal)

    async def _keep_house(self) -> None:
        while True:
            await self._host.clock.sleep(SAVE_SECONDS)
            self._lanes.wake_stalled()
            await self._lanes.retrying(self._cursors.save)

    async def _shut_down(self) -> None:
        try:
            await self._interactions.close()
            with suppress(TimeoutError):
                async with self._host.clock.timeout(CLOSE_SECONDS):
                    await self.close()
        finally:
            await self._lanes.close()
            await self.http.close()
        try:
            await self._cursors.save()
        except Exception as error:
            log.warning("%s: some messages will be read again at the next start: %s", self._host.name, error)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        """The SDK's wait for servers outlives `close`, and would then start handlers with no loop to run them."""
        if not self.is_closed():
            super().dispatch(event, *args, **kwargs)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        if not initial:
            await self._identifies.spend_again()

    async def on_connect(self) -> None:
        """A new session, which replays nothing. A resumed one replays all that was missed."""
        self._transport.fruitless_dials = 0
        self._catch_up.begin()
        self._host.connected()

    async def on_resumed(self) -> None:
        self._transport.fruitless_dials = 0

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._lanes.spawn(self._catch_up.guild(guild))

    on_guild_join = on_guild_available

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._cursors.leave(guild)

    async def on_ready(self) -> None:
        self._lanes.spawn(self._catch_up.leftovers())

    async def on_thread_create(self, thread: discord.Thread) -> None:
        self.poster.deleted_threads.discard(thread.id)
        if not self._lanes.has(place := DiscordPlace.of(thread)):
            self._lanes.lane(place).behind = False

    async def on_message(self, message: discord.Message) -> None:
        self._lanes.add(message)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self.poster.deleted_threads.add(event.thread_id)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if revision := read_edit(self, event):
            self._lanes.spawn(self._lanes.revise(event.channel_id, revision))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._lanes.spawn(self._lanes.revise(event.channel_id, Revision(str(event.message_id), None)))

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for message_id in event.message_ids:
            self._lanes.spawn(self._lanes.revise(event.channel_id, Revision(str(message_id), None)))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        try:
            await self._interactions.take(interaction)
        except Exception as error:
            log.warning("%s: a command or a click was not acknowledged: %s", self._host.name, error)
