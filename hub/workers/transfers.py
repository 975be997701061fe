"""Bodies too large to hold in memory."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import StreamReader

from hub.core.errors import InputError
from hub.workers.wire import CHUNK


@asynccontextmanager
async def received(body: StreamReader, limit: int) -> AsyncIterator[Path]:
    """The whole body, in a file that lasts as long as the block."""
    with tempfile.NamedTemporaryFile() as file:
        async for chunk in body.iter_chunked(CHUNK):
            if file.tell() + len(chunk) > limit:
                raise InputError(f"It is larger than the {limit >> 20} MB that may pass between hub and worker.")
            await asyncio.to_thread(file.write, chunk)
        await asyncio.to_thread(file.flush)
        yield Path(file.name)


async def chunks(path: Path) -> AsyncIterator[bytes]:
    with await asyncio.to_thread(path.open, "rb") as file:
        while chunk := await asyncio.to_thread(file.read, CHUNK):
            yield chunk
