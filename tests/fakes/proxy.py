"""A forward proxy that reaches loopback and nothing else."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class FakeProxy:
    def __init__(self):
        self.sent = bytearray()
        """All that clients have sent through it."""
        self._relays = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *error):
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def _relay(self, reader, writer):
        """Passes requests on as they are, since a server has to take a whole URL in a request's first line."""
        self._relays.add(asyncio.current_task())
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            self.sent += head
            method, target, _ = head.decode().split(maxsplit=2)
            place = urlsplit(f"//{target}" if method == "CONNECT" else target)
            assert place.hostname == "127.0.0.1"
            far_reader, far_writer = await asyncio.open_connection(place.hostname, place.port)
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far_writer.write(head)
            await asyncio.gather(_copy(reader, far_writer, self.sent), _copy(far_reader, writer, bytearray()))
        writer.close()


async def _copy(reader, writer, record):
    try:
        while chunk := await reader.read(2**16):
            record += chunk
            writer.write(chunk)
    finally:
        writer.close()
