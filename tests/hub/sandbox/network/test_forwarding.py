"""How the gateway's HTTP server leaves a connection."""

import asyncio
import socket
from unittest.mock import Mock

import pytest
from aiohttp import web

from hub.sandbox.network.forwarding import serve_http


@pytest.mark.parametrize("closed_by_client", [True, False])
async def test_only_a_connection_that_is_still_open_is_aborted(monkeypatch, closed_by_client):
    loop = asyncio.get_running_loop()
    connect = loop.connect_accepted_socket
    transports = []

    async def connect_and_watch(*arguments, **options):
        transport, protocol = await connect(*arguments, **options)
        transports.append(Mock(wraps=transport))
        return transports[0], protocol

    async def answer(request):
        return web.Response(status=204)

    monkeypatch.setattr(loop, "connect_accepted_socket", connect_and_watch)
    ours, theirs = socket.socketpair()
    serving = asyncio.create_task(serve_http(ours, answer))
    reader, writer = await asyncio.open_connection(sock=theirs)
    writer.write(b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n")
    assert b" 204 " in await reader.readuntil(b"\r\n\r\n")

    if closed_by_client:
        writer.close()
        await serving
    else:
        serving.cancel()
        assert await reader.read() == b""
        writer.close()
    assert transports[0].abort.called is not closed_by_client
