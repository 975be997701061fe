"""One socket's life: heartbeats, events put together from their parts, and acknowledgements."""

import asyncio
import base64
import json
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from adapters.feishu.frames import CONTROL, DecodeError, Frame, headers_of
from adapters.toolkit.rest import Json
from adapters.toolkit.sockets import Socket
from hub.api import ChannelError, Clock

PONG_SECONDS = 30
_DEFAULT_PING_SECONDS = 120
_MAX_PARTIAL_EVENTS = 100
_CLOSED = "The connection to Feishu closed. The hub connects again."

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class FeishuEvent:
    """Holds one event from Feishu, and the frame that is sent back to acknowledge it."""

    id: str
    type: str
    body: Json
    frame: Any


class FeishuConnection:
    """Reads events from one WebSocket, acknowledges them, and sends its heartbeats."""

    def __init__(self, socket: Socket, endpoint: Json, clock: Clock) -> None:
        self._socket = socket
        self._clock = clock
        self._service = int(URL(endpoint["URL"]).query.get("service_id", 0))
        self._interval = (endpoint.get("ClientConfig") or {}).get("PingInterval") or _DEFAULT_PING_SECONDS
        self._frame_received = asyncio.Event()
        self._partial_events: dict[str, dict[int, bytes]] = {}

    async def keep_alive(self) -> None:
        ping = Frame(sequence=0, log=0, service=self._service, method=CONTROL)
        ping.headers.add(key="type", value="ping")
        while True:
            self._frame_received.clear()
            await self._write(ping)
            if not await self._clock.wait(self._frame_received, PONG_SECONDS):
                raise ChannelError("Feishu did not answer a heartbeat. Check the network.")
            await self._clock.sleep(self._interval)

    async def events(self) -> AsyncIterator[FeishuEvent]:
        async for message in self._socket:
            self._frame_received.set()
            try:
                event = self._event(Frame.FromString(message.data))
            except (DecodeError, ValueError, TypeError, KeyError, AttributeError) as error:
                log.warning("A frame from Feishu has an unknown shape, and was skipped (%r).", error)
                continue
            if event:
                yield event
        raise ChannelError(_CLOSED)

    async def acknowledge(self, event: FeishuEvent, answer: Json | None = None) -> None:
        """Acknowledges the event. Feishu resends a message's event until this is done."""
        data = {"data": base64.b64encode(json.dumps(answer).encode()).decode()} if answer else {}
        event.frame.payload = json.dumps({"code": HTTPStatus.OK} | data).encode()
        await self._write(event.frame)

    def _event(self, frame: Any) -> FeishuEvent | None:
        """Returns the event that this frame completes, or None. A large event arrives in several frames."""
        headers = headers_of(frame)
        if headers["type"] == "pong" and frame.payload:
            self._interval = json.loads(frame.payload).get("PingInterval") or self._interval
        if headers["type"] != "event":
            return None
        parts = self._partial_events.pop(headers["message_id"], {}) | {int(headers["seq"]): frame.payload}
        if len(parts) < int(headers["sum"]):
            self._partial_events[headers["message_id"]] = parts
            if len(self._partial_events) > _MAX_PARTIAL_EVENTS:
                del self._partial_events[next(iter(self._partial_events))]
            return None
        payload = json.loads(b"".join(part for _, part in sorted(parts.items())))
        header = payload.get("header") or {}
        return FeishuEvent(header.get("event_id", ""), header.get("event_type", ""), payload["event"], frame)

    async def _write(self, frame: Any) -> None:
        # The reader notices a socket that has closed.
        with suppress(aiohttp.ClientError, OSError):
            await self._socket.send_bytes(frame.SerializeToString())
