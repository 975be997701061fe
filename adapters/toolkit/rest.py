"""Calls to a server that answers in JSON. No error names the URL, which may hold a secret."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from hub.api import ChannelError, Clock, proxy_for

Json = dict[str, Any]
Body = str | bytes | aiohttp.FormData | None
JSON_TYPE = {"Content-Type": "application/json"}
CALL_SECONDS = 60
UPLOAD_SECONDS = 280


@dataclass(frozen=True, slots=True)
class RestResponse:
    """Holds the status, the JSON body and the requested pause of an HTTP response."""

    status: int
    body: Json | None
    """This is None if the body is not a JSON object, such as a proxy's error page."""
    retry_after: float | None


class RestClient:
    """Calls a JSON API while it is open (`async with`). It follows no redirects."""

    def __init__(self, server: str, clock: Clock, pause_header: str = "Retry-After") -> None:
        self._server = server
        self._clock = clock
        self._pause_header = pause_header
        self._session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> None:
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout())

    async def __aexit__(self, *error: object) -> None:
        session = self._session
        self._session = None
        if session:
            await session.close()

    async def call(self, method: str, url: URL, body: Body, headers: Mapping[str, str], seconds: float) -> RestResponse:
        if not self._session:
            raise ChannelError(f"{self._server} is not connected. The hub tries again.")
        try:
            async with (
                self._clock.timeout(seconds),
                self._session.request(
                    method, url, data=body, headers=headers, proxy=proxy_for(str(url)), allow_redirects=False
                ) as response,
            ):
                pause = response.headers.get(self._pause_header, "")
                retry_after = int(pause) if pause.isdecimal() else None
                return RestResponse(response.status, _parse(await response.read()), retry_after)
        except (aiohttp.ClientError, OSError) as error:
            raise ChannelError(
                f"{self._server} did not answer ({type(error).__name__}). Check its address and the network."
            ) from None


def _parse(data: bytes) -> Json | None:
    try:
        parsed = json.loads(data)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None
