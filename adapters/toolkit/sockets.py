"""An outbound WebSocket, and the tasks that live as long as it does."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from adapters.toolkit.tasks import cancel_all
from hub.api import ChannelError, Clock, proxy_for

Socket = aiohttp.ClientWebSocketResponse[Any]
_CONNECT_SECONDS = 30
_CLOSING = aiohttp.ClientWSTimeout(ws_close=2)


@asynccontextmanager
async def open_socket(url: str, server: str, clock: Clock) -> AsyncIterator[Socket]:
    """Connects to the WebSocket. Errors leave out the URL, which may contain a ticket."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session:
        try:
            async with clock.timeout(_CONNECT_SECONDS):
                socket = await session.ws_connect(url, proxy=proxy_for(url), timeout=_CLOSING)
        except aiohttp.WSServerHandshakeError as error:
            reason = (error.headers and error.headers.get("handshake-msg")) or f"HTTP {error.status}"
            raise ChannelError(
                f"{server} refused the connection ({reason}). Check its address, and what else connects as this bot."
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise ChannelError(
                f"{server} could not be reached ({type(error).__name__}). Check its address and the network."
            ) from None
        async with socket:
            yield socket


async def run_until_first_ends(*jobs: Coroutine[Any, Any, None]) -> None:
    """Runs the jobs until one ends. It then cancels the others, and raises that job's error if it had one."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_all(tasks)
    next(task for task in tasks if task in done).result()
