"""A TCP relay to a port on loopback, which fails at a chosen moment."""

import asyncio
from contextlib import suppress


class Relay:
    """`async with Relay(port)`. After `fail_at`, that chunk, counted in both directions, is the first to be lost."""

    def __init__(self, port):
        self._target, self._countdown, self._silently = port, 0, False
        self._writers, self._tasks = [], set()
        self.failures, self.refusing = 0, False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *error):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._tasks)

    def fail_at(self, chunk, silently=False):
        """`silently` leaves both ends open, as a lost network does. A chunk of 0 is never reached."""
        self._countdown, self._silently = chunk, silently

    def cut(self):
        while self._writers:
            self._writers.pop().transport.abort()

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        if self.refusing:
            writer.transport.abort()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        self._writers += [writer, far_writer]
        failed = asyncio.Event()
        await asyncio.gather(self._pass_on(reader, far_writer, failed), self._pass_on(far_reader, writer, failed))

    async def _pass_on(self, reader, writer, failed):
        with suppress(ConnectionError):
            while chunk := await reader.read(2**16):
                self._countdown -= 1
                if self._countdown == 0:
                    self.failures += 1
                    failed.set()
                    if not self._silently:
                        self.cut()
                if not failed.is_set():
                    writer.write(chunk)
        if not failed.is_set():
            writer.close()
