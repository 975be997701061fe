"""The SDK's HTTP backend, on aiohttp.

The default one builds an SSL context for each client, scans its whole pool on each call, and logs URLs, which hold
the token.
"""

import json
from typing import Any

import aiohttp
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from hub.api import proxy_for

_MAX_CONNECTIONS = 128


class TelegramTransport(BaseRequest):
    """Makes the SDK's HTTP requests with aiohttp.

    It sets no time limits, as the caller does that on the hub's clock.
    """

    def __init__(self, api_url: str) -> None:
        self._proxy = proxy_for(api_url)
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> None:
        return None

    async def initialize(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_MAX_CONNECTIONS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            proxy=self._proxy,
        )

    async def shutdown(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """Parses an answer. The SDK's own version logs a traceback for each error page of a proxy."""
        try:
            parsed: dict[str, Any] = json.loads(payload.decode(errors="replace"))
        except ValueError:
            raise NetworkError("the answer is not JSON") from None
        return parsed

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: object, **_timeouts: object
    ) -> tuple[int, bytes]:
        if not self._session:
            raise NetworkError("the channel is not connected")
        try:
            async with self._session.request(method, url, data=_form(request_data or RequestData())) as response:
                return response.status, await response.read()
        except aiohttp.ClientError as error:
            raise NetworkError(str(error) or type(error).__name__) from None


def _form(request: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in request.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form
