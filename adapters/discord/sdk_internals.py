"""Every use of discord.py's private and undocumented names. pyproject.toml pins its minor version for their sake.

The public API cannot do what the hub needs. It keeps its URLs in process-wide constants, takes one proxy for both the
API and the gateway, and sleeps and repeats a failed call by itself. Its buttons are views that live in memory, and its
answers to interactions bypass the client's HTTP session.
"""

import asyncio
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Final

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import HTTPClient, MultipartParameters, Route, handle_message_parameters
from yarl import URL

from adapters.discord.settings import DiscordSettings
from hub.api import ChannelError, Clock, RateLimited, Upload, proxy_for

MAX_FAILED_CONNECTS = 3
DEFAULT_PAUSE_SECONDS = 5.0
MAX_BUCKET_WAIT_SECONDS = 30.0
ARCHIVE_MINUTES: Final = 1440

# The hub does not use voice, so the SDK need not warn that its libraries are missing.
discord.VoiceClient.warn_nacl = False
discord.VoiceClient.warn_dave = False


class DiscordTransport(HTTPClient):
    """This HTTP client tries each call once, and sends it to the URLs in one channel's settings.

    The SDK's webhook calls, `Interaction.response` among them, bypass this class: do not use them.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, settings: DiscordSettings, clock: Clock) -> None:
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(self._raise_instead_of_retry)
        super().__init__(loop, http_trace=trace, max_ratelimit_timeout=MAX_BUCKET_WAIT_SECONDS)
        self._settings = settings
        self._api_proxy = proxy_for(settings.api_url)
        self._clock = clock
        self._paused_until = clock.monotonic()
        self._closed = False
        self.failed_connects = 0

    async def request(self, route: Route, **options: Any) -> Any:
        if self._closed:
            raise ChannelError("The connection to Discord was closed.")
        # Answers to interactions are outside the overall limit.
        pause = self._paused_until - self._clock.monotonic()
        if pause > 0 and not route.webhook_token:
            raise RateLimited(pause)
        route.url = self._settings.api_url.rstrip("/") + route.url.removeprefix(Route.BASE)
        return await super().request(route, proxy=self._api_proxy, **options)

    async def ws_connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        # When a gateway closes the socket, the SDK reconnects at once and without limit.
        self.failed_connects += 1
        if self.failed_connects > MAX_FAILED_CONNECTS:
            raise ConnectionError("the gateway keeps hanging up")
        target = URL(url)
        if target.host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            target = URL(self._settings.gateway_url).update_query(target.query)
        # `proxy` would apply to every call, and NO_PROXY may treat the gateway and the API differently.
        session: aiohttp.ClientSession = self._HTTPClient__session  # type: ignore[attr-defined]
        return await session.ws_connect(
            target,
            proxy=proxy_for(str(target)),
            headers={"User-Agent": self.user_agent},
            compress=compress,
            max_msg_size=0,
            autoclose=False,
        )

    async def close(self) -> None:
        self._closed = True
        await super().close()

    async def _raise_instead_of_retry(
        self, _session: object, _context: object, end: aiohttp.TraceRequestEndParams
    ) -> None:
        """Raises before the SDK can sleep and repeat the call: by then the hub may have newer text to send."""
        response = end.response
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            response.release()
            raise ChannelError(f"Discord had a server error ({response.status}).")
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            seconds, is_global = await _requested_pause(response)
            if is_global:
                self._paused_until = self._clock.monotonic() + seconds
            raise RateLimited(seconds)


class BaseClient(discord.Client):
    """This is the SDK's client, with `DiscordTransport` in place of its own HTTP client."""

    def __init__(self, settings: DiscordSettings, clock: Clock, **options: Any) -> None:
        super().__init__(**options)
        self.transport = DiscordTransport(asyncio.get_running_loop(), settings, clock)
        self.http = self.transport
        self._connection.http = self.transport

    def has_had_socket(self) -> bool:
        """Says whether a gateway connection ever got as far as Discord's greeting."""
        return bool(self.ws)

    async def close_http(self) -> None:
        await self.http.close()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        """Drops events after `close`. The SDK's wait for servers outlives that, and its handlers would have no loop."""
        if not self.is_closed():
            super().dispatch(event, *args, **kwargs)


class RawApi:
    """Makes REST calls by id and with plain JSON. Use it inside `api_call`, which translates the errors."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client

    async def send_message(
        self, channel_id: int, body: Mapping[str, Any], nonce: str, reply_to: str | None = None
    ) -> Mapping[str, Any]:
        common = handle_message_parameters(**_send_options(nonce, reply_to)).payload or {}
        parameters = MultipartParameters({**common, **body}, None, None)
        return await self._client.http.send_message(channel_id, params=parameters)

    async def send_file(self, channel_id: int, upload: Upload, nonce: str, reply_to: str | None) -> Mapping[str, Any]:
        file = discord.File(io.BytesIO(upload.data), upload.name)
        parameters = handle_message_parameters(file=file, **_send_options(nonce, reply_to))
        return await self._client.http.send_message(channel_id, params=parameters)

    async def edit_message(self, channel_id: int, message_id: int, body: dict[str, Any]) -> None:
        await self._client.http.edit_message(channel_id, message_id, params=MultipartParameters(body, None, None))

    async def delete_message(self, channel_id: int, message_id: int) -> None:
        await self._client.http.delete_message(channel_id, message_id)

    async def add_reaction(self, channel_id: int, message_id: int, emoji: str) -> None:
        await self._client.http.add_reaction(channel_id, message_id, emoji)

    async def remove_own_reaction(self, channel_id: int, message_id: int, emoji: str) -> None:
        await self._client.http.remove_own_reaction(channel_id, message_id, emoji)

    async def start_thread(self, channel_id: int, message_id: int, name: str) -> None:
        await self._client.http.start_thread_with_message(
            channel_id, message_id, name=name, auto_archive_duration=ARCHIVE_MINUTES
        )

    async def unarchive_thread(self, thread_id: int) -> None:
        await self._client.http.edit_channel(thread_id, archived=False)

    async def get_channel(self, channel_id: int) -> Mapping[str, Any]:
        return await self._client.http.get_channel(channel_id)

    async def open_direct_chat(self, user_id: str) -> str:
        """Returns the chat's id."""
        chat = await self._client.http.start_private_message(user_id)
        return str(chat["id"])

    async def set_commands(self, definitions: Sequence[Mapping[str, Any]]) -> None:
        route = Route("PUT", "/applications/{application_id}/commands", application_id=self._client.application_id)
        await self._client.http.request(route, json=definitions)

    async def answer_interaction(self, interaction: discord.Interaction, body: Mapping[str, Any]) -> None:
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        route = Route("POST", path, webhook_id=interaction.id, webhook_token=interaction.token)
        await self._client.http.request(route, json=body)

    async def send_follow_up(self, interaction: discord.Interaction, body: Mapping[str, Any]) -> None:
        path = "/webhooks/{webhook_id}/{webhook_token}"
        route = Route("POST", path, webhook_id=interaction.application_id, webhook_token=interaction.token)
        await self._client.http.request(route, json=body)


def _send_options(nonce: str, reply_to: str | None) -> dict[str, Any]:
    options: dict[str, Any] = {"nonce": nonce, "allowed_mentions": discord.AllowedMentions.none()}
    if reply_to:
        options["message_reference"] = {"message_id": reply_to, "fail_if_not_exists": False}
    return options


async def _requested_pause(response: aiohttp.ClientResponse) -> tuple[float, bool]:
    """Returns the seconds to wait, and whether that applies to every route.

    A response without JSON comes from the proxy in front of Discord, and applies to every route.
    """
    with suppress(ValueError, KeyError, TypeError):
        body = await response.json(content_type=None)
        return float(body["retry_after"]), bool(body.get("global"))
    with suppress(ValueError, KeyError):
        return float(response.headers["Retry-After"]), True
    return DEFAULT_PAUSE_SECONDS, True
