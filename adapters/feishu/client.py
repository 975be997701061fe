"""Feishu's REST API, under a tenant token that is renewed before it runs out."""

import asyncio
import json
from collections.abc import Mapping
from urllib.parse import quote

import aiohttp
from yarl import URL

from adapters.feishu.errors import STALE_TOKEN, FeishuRefusal, error_of
from adapters.feishu.settings import FeishuSettings
from adapters.toolkit.downloads import fetch
from adapters.toolkit.rest import CALL_SECONDS, UPLOAD_SECONDS, Body, Json, RestClient, RestResponse
from hub.api import Attachment, ChannelError, Clock

_RENEW_SECONDS_EARLY = 600
"""Feishu hands out a new token only in the last half hour of the old one."""
_JSON_TYPE = {"Content-Type": "application/json; charset=utf-8"}


def message_path(message_id: str, *more: str) -> str:
    return "/".join(["im/v1/messages", *(quote(part, safe="") for part in (message_id, *more))])


def to_json(value: object) -> str:
    """Returns compact JSON. Non-ASCII text stays as it is, because escaped Chinese would take twice the room."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class FeishuClient:
    """Calls Feishu's REST API, and renews the tenant token when needed."""

    def __init__(self, settings: FeishuSettings, clock: Clock) -> None:
        self.rest = RestClient("Feishu", clock, pause_header="x-ogw-ratelimit-reset")
        self.app_id = settings.app_id
        self._secret = settings.app_secret.get_secret_value()
        self._base = settings.api_url.rstrip("/").removesuffix("/open-apis")
        self._clock = clock
        self._token = ""
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def bot_id(self) -> str:
        return str((await self._call_with_token("GET", "bot/v3/info"))["bot"]["open_id"])

    async def endpoint(self) -> Json:
        """Returns the URL and the settings for one WebSocket connection."""
        answer = await self._log_in("callback/ws/endpoint", {"AppID": self.app_id, "AppSecret": self._secret})
        return dict(answer["data"])

    async def call(self, method: str, path: str, body: Json | None = None, **query: str | int) -> Json:
        return (await self._call_with_token(method, path, body, query)).get("data") or {}

    async def upload(self, path: str, fields: Mapping[str, str | bytes]) -> Json:
        return dict((await self._call_with_token("POST", path, form=fields))["data"])

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        kind, message_id, key = attachment.reference.split(" ")
        url = self._url(message_path(message_id, "resources", key)) % {"type": kind}
        return (await fetch(str(url), attachment, max_bytes, await self._authorisation())).data

    async def _call_with_token(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Mapping[str, str | int] | None = None,
        form: Mapping[str, str | bytes] | None = None,
    ) -> Json:
        """Makes the call. If Feishu says that the token is stale, it gets a new one and tries once more."""
        url = self._url(path).with_query(query)
        for _ in range(2):
            headers = await self._authorisation() | ({} if form else _JSON_TYPE)
            data = _form(form) if form else _encoded(body)
            response = await self.rest.call(method, url, data, headers, UPLOAD_SECONDS if form else CALL_SECONDS)
            if (response.body or {}).get("code") not in STALE_TOKEN:
                break
            self._token = ""
        return self._checked(response)

    async def _authorisation(self) -> dict[str, str]:
        async with self._renewing:
            # This uses the wall clock, because the monotonic one stands still while a laptop sleeps.
            if not self._token or self._clock.now().timestamp() >= self._renew_at:
                credentials = {"app_id": self.app_id, "app_secret": self._secret}
                answer = await self._log_in("open-apis/auth/v3/tenant_access_token/internal", credentials)
                self._token = answer["tenant_access_token"]
                self._renew_at = self._clock.now().timestamp() + answer["expire"] - _RENEW_SECONDS_EARLY
            return {"Authorization": f"Bearer {self._token}"}

    async def _log_in(self, path: str, credentials: Json) -> Json:
        """Sends the app's credentials.

        A refusal is not raised as `Undeliverable`, so that the waiting message is kept.
        """
        response = await self.rest.call("POST", URL(self._base) / path, _encoded(credentials), _JSON_TYPE, CALL_SECONDS)
        try:
            return self._checked(response)
        except FeishuRefusal as refusal:
            raise ChannelError(
                f"Feishu did not accept app_id and app_secret ({refusal.reason}). Copy both again from the developer "
                "console, and check that api_url is where the app was made: open.feishu.cn or open.larksuite.com."
            ) from None

    def _checked(self, response: RestResponse) -> Json:
        if error := error_of(response, self._secret):
            raise error
        return response.body or {}

    def _url(self, path: str) -> URL:
        return URL(f"{self._base}/open-apis/{path}")


def _encoded(body: Json | None) -> Body:
    return None if body is None else to_json(body).encode(errors="replace")


def _form(fields: Mapping[str, str | bytes]) -> aiohttp.FormData:
    form = aiohttp.FormData()
    for name, value in fields.items():
        form.add_field(name, value, filename=name if isinstance(value, bytes) else None)
    return form
