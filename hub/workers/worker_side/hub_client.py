"""The hub's routes for workers, from the worker's end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any

import aiohttp

from hub.core.errors import NightdeskError
from hub.execution.runner.errors import Failure, RunnerError
from hub.store.blobs import Blobs
from hub.workers.transfers import received
from hub.workers.wire import LARGEST_FRAME, LARGEST_PACK, PREFIX, WorkerTerms, decode, encode

_CONNECTING = 10


class HubError(RunnerError):
    def __init__(self, status: int | None, text: str) -> None:
        """With no status, there was no answer."""
        super().__init__(Failure.NO_WORKER, text)
        self.status = status


@asynccontextmanager
async def hub_client(url: str, token: str) -> AsyncIterator["HubClient"]:
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {token}"},
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(connect=_CONNECTING, sock_read=660),
    ) as session:
        yield HubClient(session, url.rstrip("/"), PREFIX)


@dataclass(frozen=True)
class HubClient:
    session: aiohttp.ClientSession
    url: str
    prefix: str

    def for_visit(self, visit: str) -> "HubClient":
        return replace(self, prefix=f"{PREFIX}/visits/{visit}")

    async def ask(self, verb: str, path: str, gives: Any, body: object = None) -> Any:
        """A body of bytes, or of their chunks, is sent as it is, and any other as JSON."""
        async with self._request(verb, path, body) as response:
            return decode(gives, await response.read())

    @asynccontextmanager
    async def download(self, verb: str, path: str, body: object = None) -> AsyncIterator[Path]:
        async with self._request(verb, path, body) as response, received(response.content, LARGEST_PACK) as file:
            yield file

    async def calls(self, ping_every: float) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(_CONNECTING):
                return await self.session.ws_connect(
                    f"{self.url}{self.prefix}/calls",
                    heartbeat=ping_every,
                    max_msg_size=LARGEST_FRAME,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._unreachable(error) from None

    @asynccontextmanager
    async def _request(self, verb: str, path: str, body: object) -> AsyncIterator[aiohttp.ClientResponse]:
        data = body if body is None or isinstance(body, bytes | AsyncIterator) else encode(type(body), body)
        try:
            async with self.session.request(verb, f"{self.url}{self.prefix}/{path}", data=data) as response:
                if response.status != 200:
                    raise HubError(response.status, await self._refusal(response))
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._unreachable(error) from None

    async def _refusal(self, response: aiohttp.ClientResponse) -> str:
        try:
            reason = (await response.json())["error"]["message"]
        except (aiohttp.ClientError, ValueError, LookupError, TypeError):
            reason = f"It answered with status {response.status}. Check the worker's `hub`, and any proxy before it."
        return f"The hub at {self.url} refused the worker. {reason}"

    def _unreachable(self, error: Exception) -> HubError:
        status = error.status if isinstance(error, aiohttp.ClientResponseError) else None
        cause = f"status {status}" if status else str(error) or type(error).__name__
        return HubError(status, f"The worker cannot reach the hub at {self.url} ({cause}). Check that the hub runs.")


async def terms_of(hub: HubClient) -> WorkerTerms:
    """A `HubError` may pass by itself, as when a proxy answers for a hub that restarts. Any other will not."""
    try:
        terms: WorkerTerms = await hub.ask("GET", "terms", WorkerTerms)
    except HubError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise HubError(error.status, f"The hub at {hub.url} takes no workers. Give it a [workers] table.") from None
        raise NightdeskError(str(error)) if error.status == HTTPStatus.UNAUTHORIZED else error from None
    except ValueError:
        raise HubError(
            HTTPStatus.OK, f"What answers at {hub.url} is no Nightdesk hub. Correct the worker's `hub`."
        ) from None
    if terms.version != (own := version("nightdesk")):
        raise NightdeskError(f"The hub runs version {terms.version}, and this worker {own}. Install the same on both.")
    return terms


VISITED: ContextVar[HubClient] = ContextVar("visited")
"""For the visit whose call is being served."""


class HubBlobs(Blobs):
    """A worker keeps none."""

    async def put(self, data: bytes) -> str:
        return str(await VISITED.get().ask("PUT", "blobs", str, data))

    async def get(self, blob: str) -> bytes:
        async with VISITED.get().download("GET", f"blobs/{blob}") as file:
            return await asyncio.to_thread(file.read_bytes)
