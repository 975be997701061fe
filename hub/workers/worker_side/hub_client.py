"""Calls the hub's routes from a worker."""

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
from hub.workers.transfers import receive_to_file
from hub.workers.wire import MAX_FRAME_BYTES, MAX_PACK_BYTES, PREFIX, WorkerTerms, decode, encode

_CONNECT_TIMEOUT = 10


class HubError(RunnerError):
    """The hub refused a request, or could not be reached."""

    def __init__(self, status: int | None, text: str) -> None:
        """`status` is the HTTP status, or None if there was no answer."""
        super().__init__(Failure.NO_WORKER, text)
        self.status = status


@asynccontextmanager
async def hub_client(url: str, token: str) -> AsyncIterator["HubClient"]:
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {token}"},
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_TIMEOUT, sock_read=660),
    ) as session:
        yield HubClient(session, url.rstrip("/"), PREFIX)


@dataclass(frozen=True)
class HubClient:
    """A worker makes its HTTP requests to the hub with this client."""

    session: aiohttp.ClientSession
    url: str
    prefix: str

    def for_assignment(self, assignment: str) -> "HubClient":
        return replace(self, prefix=f"{PREFIX}/visits/{assignment}")

    async def ask(self, verb: str, path: str, result_type: Any, body: object = None) -> Any:
        """Makes a request and decodes the answer. Bytes and streams are sent as they are, other bodies as JSON."""
        async with self._request(verb, path, body) as response:
            return decode(result_type, await response.read())

    @asynccontextmanager
    async def download(self, verb: str, path: str, body: object = None) -> AsyncIterator[Path]:
        async with (
            self._request(verb, path, body) as response,
            receive_to_file(response.content, MAX_PACK_BYTES) as file,
        ):
            yield file

    async def open_socket(self, ping_every: float) -> aiohttp.ClientWebSocketResponse:
        """Opens the WebSocket over which the hub sends an assignment's calls."""
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                return await self.session.ws_connect(
                    f"{self.url}{self.prefix}/calls",
                    heartbeat=ping_every,
                    max_msg_size=MAX_FRAME_BYTES,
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


async def fetch_terms(hub: HubClient) -> WorkerTerms:
    """Fetches the hub's terms, and checks that both sides run the same version.

    A `HubError` is worth a retry, as when a proxy answers for a hub that is restarting. Any other error is permanent.
    """
    try:
        terms: WorkerTerms = await hub.ask("GET", "terms", WorkerTerms)
    except HubError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise HubError(
                error.status, f"The hub at {hub.url} accepts no workers. Add [workers] to its settings."
            ) from None
        if error.status == HTTPStatus.UNAUTHORIZED:
            raise NightdeskError(str(error)) from None
        raise
    except ValueError:
        raise HubError(
            HTTPStatus.OK, f"The server at {hub.url} is not a Nightdesk hub. Correct the worker's `hub`."
        ) from None
    if terms.version != (own_version := version("nightdesk")):
        raise NightdeskError(
            f"The hub runs version {terms.version}, and this worker {own_version}. Install the same on both."
        )
    return terms


CURRENT_HUB_CLIENT: ContextVar[HubClient] = ContextVar("hub_client")
"""This holds the client of the assignment whose call is being served."""


class HubBlobs(Blobs):
    """This store reads and writes blobs on the hub, because a worker keeps none of its own."""

    async def put(self, data: bytes) -> str:
        return str(await CURRENT_HUB_CLIENT.get().ask("PUT", "blobs", str, data))

    async def get(self, blob: str) -> bytes:
        async with CURRENT_HUB_CLIENT.get().download("GET", f"blobs/{blob}") as file:
            return await asyncio.to_thread(file.read_bytes)
