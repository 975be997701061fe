"""The SDK's HTTP client, pointed at one channel's URLs and trying each call once."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import aiohttp
from discord.gateway import DiscordWebSocket
from discord.http import HTTPClient, Route
from yarl import URL

from adapters.discord.settings import DiscordSettings
from hub.api import ChannelError, Clock, RateLimited, proxy_for

MAX_FRUITLESS_DIALS = 3
UNSTATED_PAUSE_SECONDS = 5.0
MAX_BUCKET_WAIT_SECONDS = 30.0


class DiscordTransport(HTTPClient):
    """The SDK keeps its URLs in process-wide constants. Rewriting each call lets every channel have its own.

    The SDK's webhook calls, `Interaction.response` among them, go round this class: do not use them.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, settings: DiscordSettings, clock: Clock) -> None:
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(self._forestall_retry)
        super().__init__(loop, http_trace=trace, max_ratelimit_timeout=MAX_BUCKET_WAIT_SECONDS)
        self._settings = settings
        self._api_proxy = proxy_for(settings.api_url)
        self._clock = clock
        self._paused_until = clock.monotonic()
        self._closed = False
        self.fruitless_dials = 0

    async def request(self, route: Route, **options: Any) -> Any:
        if self._closed:
            raise ChannelError("The connection to Discord was closed.")
        # Answers to interactions are outside the overall limit.
        if not route.webhook_token and (pause := self._paused_until - self._clock.monotonic()) > 0:
            raise RateLimited(pause)
        route.url = self._settings.api_url.rstrip("/") + route.url.removeprefix(Route.BASE)
        return await super().request(route, proxy=self._api_proxy, **options)

    async def ws_connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        # The SDK dials again at once, without end, when a gateway hangs up.
        self.fruitless_dials += 1
        if self.fruitless_dials > MAX_FRUITLESS_DIALS:
            raise ConnectionError("the gateway keeps hanging up")
        target = URL(url)
        if target.host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            target = URL(self._settings.gateway_url).update_query(target.query)
        # `proxy` would apply to every call, and NO_PROXY may tell the gateway from the API.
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

    async def _forestall_retry(self, _session: object, _context: object, end: aiohttp.TraceRequestEndParams) -> None:
        """Raises before the SDK can sleep and repeat the call: by then the hub may have newer text to send."""
        response = end.response
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            response.release()
            raise ChannelError(f"Discord had a server error ({response.status}).")
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            seconds, everywhere = await _pause_asked(response)
            if everywhere:
                self._paused_until = self._clock.monotonic() + seconds
            raise RateLimited(seconds)


async def _pause_asked(response: aiohttp.ClientResponse) -> tuple[float, bool]:
    """How long, and whether on every route. An answer with no JSON comes from the proxy before Discord."""
    with suppress(ValueError, KeyError, TypeError):
        body = await response.json(content_type=None)
        return float(body["retry_after"]), bool(body.get("global"))
    with suppress(ValueError, KeyError):
        return float(response.headers["Retry-After"]), True
    return UNSTATED_PAUSE_SECONDS, True
