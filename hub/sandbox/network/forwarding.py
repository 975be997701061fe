"""Serves HTTP on one connection, and passes single requests on."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping

import aiohttp
from aiohttp import web
from yarl import URL

from hub.sandbox.network.access import GatewayError
from hub.sandbox.network.rules import Headers
from hub.sandbox.network.sockets import LONGEST_HEAD
from hub.sandbox.network.upstream import UpstreamClient

RequestHandler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_KEEP_ALIVE = 120
_NOT_PASSED_ON = frozenset(
    (
        *("connection", "keep-alive", "proxy-connection", "proxy-authorization", "proxy-authenticate"),
        *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    )
)

log = logging.getLogger(__name__)
# aiohttp logs a traceback for each malformed request, by which a process could fill the hub's log.
_silent_log = logging.Logger(__name__, logging.CRITICAL)


class _ConnectionServer(web.Server):
    """An HTTP server for a single connection, which tells when that has closed."""

    def __init__(self, handler: RequestHandler) -> None:
        super().__init__(
            handler,
            handler_cancellation=True,
            logger=_silent_log,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=_KEEP_ALIVE,
            max_line_size=LONGEST_HEAD,
            max_field_size=LONGEST_HEAD,
        )
        self.closed = asyncio.Event()

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self.closed.set()


async def serve_http(client: socket.socket, handler: RequestHandler, tls: ssl.SSLContext | None = None) -> None:
    """Answers the connection's requests until it closes. The handler may raise GatewayError."""

    async def answer(request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await handler(request)
        except GatewayError as error:
            return web.Response(status=error.status, reason=error.reason_phrase, text=f"{error}\n")
        except Exception:
            log.exception("The sandbox's gateway failed on a request.")
            raise

    server = _ConnectionServer(answer)
    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(server, client, ssl=tls)
    try:
        await server.closed.wait()
    finally:
        # In Debian 12's Python 3.11.2, aborting a TLS transport that has closed raises AttributeError.
        if not server.closed.is_set():
            transport.abort()


def end_to_end(headers: Mapping[str, str]) -> Headers:
    """Returns the headers that are not about one connection, with lower-case names."""
    return [(name.lower(), value) for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON]


async def forward(
    request: web.BaseRequest, base: str, headers: Headers, upstream: UpstreamClient, is_configured: bool
) -> web.StreamResponse:
    """Sends the request to its path below the base URL, and streams the answer back. `base` also gives the Host."""
    target = request.rel_url.raw_path_qs
    if not request.rel_url.raw_path:
        # Python's clients ask a proxy for `http://host` as it was written, with no slash.
        target = f"/{target}"
    if not target.startswith("/"):
        raise GatewayError("Nightdesk's sandbox passes on only requests for a path.", 400)
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    url = URL(str(URL(base)).rstrip("/") + target, encoded=True)
    body = request.content.iter_any() if request.body_exists else None
    async with await upstream.request(request.method, url, headers, body, is_configured) as answer:
        passed_on = [(name, value) for name, value in answer.headers.items() if name.lower() not in _NOT_PASSED_ON]
        response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=passed_on)
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        except (aiohttp.ClientError, OSError):
            # An answer that was cut off must not end like a whole one.
            if request.transport:
                request.transport.abort()
        return response
