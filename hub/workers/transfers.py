"""Streams HTTP bodies that are too large to hold in memory."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import StreamReader

from hub.core.errors import InputError
from hub.workers.wire import CHUNK_BYTES


@asynccontextmanager
async def receive_to_file(body: StreamReader, limit: int) -> AsyncIterator[Path]:
    """Writes the whole body to a temporary file, which is deleted when the block ends."""
    with tempfile.NamedTemporaryFile() as file:
        async for chunk in body.iter_chunked(CHUNK_BYTES):
            if file.tell() + len(chunk) > limit:
                raise InputError(f"A transfer between hub and worker is larger than the limit of {limit >> 20} MB.")
            await asyncio.to_thread(file.write, chunk)
        await asyncio.to_thread(file.flush)
        yield Path(file.name)


async def read_chunks(path: Path) -> AsyncIterator[bytes]:
    with await asyncio.to_thread(path.open, "rb") as file:
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield chunk
