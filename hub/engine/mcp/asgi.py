"""Serves one aiohttp request with an ASGI application, which is what the MCP SDK offers."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from aiohttp import web

Message = MutableMapping[str, Any]
Application = Callable[
    [Message, Callable[[], Awaitable[Message]], Callable[[Message], Awaitable[None]]], Awaitable[None]
]

_HOP_BY_HOP = (b"connection", b"transfer-encoding")


async def serve_asgi(application: Application, request: web.Request, extras: dict[str, object]) -> web.StreamResponse:
    """Passes the request to the application, and streams its response. `extras` are added to the ASGI scope."""
    inbound: asyncio.Queue[Message] = asyncio.Queue()
    inbound.put_nowait({"type": "http.request", "body": await request.read(), "more_body": False})
    response = web.StreamResponse()

    async def send(message: Message) -> None:
        try:
            if message["type"] == "http.response.start":
                response.set_status(message["status"])
                for name, value in message.get("headers", ()):
                    if name.lower() not in _HOP_BY_HOP:
                        response.headers.add(name.decode("latin-1"), value.decode("latin-1"))
                await response.prepare(request)
            else:
                await response.write(message.get("body", b""))
        except ConnectionError:
            inbound.put_nowait({"type": "http.disconnect"})

    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.scheme,
        "path": request.path,
        "query_string": request.rel_url.raw_query_string.encode(errors="replace"),
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
    }
    await application({**scope, **extras}, inbound.get, send)
    return response
