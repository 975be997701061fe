"""The SDK's transport over an agent's pipes.

The SDK's own has no limit on a line, and gives each message a task, so that handlers finish out of order. This one
hands over updates, permission requests and forms itself, one at a time, and leaves the matching of answers to the SDK.
"""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable
from typing import Protocol

from hub.execution.acp.lenient_json import Json, get_dict, get_value
from hub.sandbox.child import Child

PERMISSION_REQUEST = "session/request_permission"
FORM_REQUEST = "elicitation/create"
_CLAUDES_REPORT = "_claude/sdkMessage"
_NOISE = re.compile(r'[^{]*[^{ \t:=>](?=\{ ?"(?:jsonrpc|id|method|result)")')
"""Matches text printed before a message with no line end, such as a progress bar, but not the label of a log line."""
_LONGEST_NOISE = 2**16
_UNREADABLE = (-32700, -32600)
"""JSON-RPC's codes for a message that could not be read, whose id is thus unknown."""

log = logging.getLogger(__name__)


class MessageListener(Protocol):
    """Receives the messages that an agent sends on its own initiative."""

    async def on_update(self, params: Json) -> None:
        """Takes a `session/update` notification."""

    def on_report(self, params: Json) -> None:
        """Takes one of Claude's reports on its background work."""

    async def on_permission(self, params: Json) -> Awaitable[Json]:
        """Takes note of the request, and returns the answer that is to come."""

    async def on_form(self, params: Json) -> Awaitable[Json]:
        """Takes note of the form, and returns the answer that is to come."""


class PipeTransport:
    """Sends and receives JSON-RPC messages over an agent's standard input and output."""

    def __init__(self, child: Child, listener: MessageListener) -> None:
        self._child = child
        self._listener = listener
        self._last_request: object = None
        """The id of the last message sent, if that was a request."""
        self.overflowed = False
        self.closed = asyncio.Event()

    async def send(self, message: Json) -> None:
        """Writes the message without waiting, so an agent that has stopped reading cannot block its cancellation."""
        if self._child.stdin.is_closing():
            raise ConnectionError
        self._last_request = message.get("id") if "method" in message else None
        self._child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        """Hands updates to the listener until a message for the SDK arrives. Returns None when output ends."""
        while line := await self._read_line():
            message = _decode(line)
            method = message.get("method")
            params = get_dict(message, "params")
            if method == "session/update":
                await self._listener.on_update(params)
            elif method == _CLAUDES_REPORT and "id" not in message:
                self._listener.on_report(params)
            elif method == PERMISSION_REQUEST and "id" in message:
                return message | {"params": await self._listener.on_permission(params)}
            elif method == FORM_REQUEST and "id" in message:
                return message | {"params": await self._listener.on_form(params)}
            elif isinstance(method, str):
                return message
            elif message.get("id") is None and get_value(message, "error", "code") in _UNREADABLE:
                return _response(message | {"id": self._last_request})
            elif "id" in message and not message.keys().isdisjoint(("jsonrpc", "result", "error")):
                # A line with none of those keys is a JSON log line, which must not be mistaken for the end of a turn.
                return _response(message)
        self.closed.set()
        return None

    async def close(self) -> None:
        self.closed.set()

    async def _read_line(self) -> bytes:
        try:
            return await self._child.stdout.readline()
        except ValueError:
            self.overflowed = True
            return b""


def _decode(line: bytes) -> Json:
    text = line.decode("utf-8-sig", "replace")
    try:
        return get_dict(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        log.debug("An agent wrote %d bytes that are not JSON to its standard output.", len(line))
    noise = _NOISE.match(text, endpos=_LONGEST_NOISE)
    message = _decode(text[noise.end() :].encode()) if noise else {}
    return message if "jsonrpc" in message else {}


def _response(message: Json) -> Json:
    """Normalises a response.

    The SDK takes an error beside a null result for a success, and crashes on a string error.
    """
    error = message.get("error")
    if error is None:
        return {"id": message["id"], "result": message.get("result")}
    return {"id": message["id"], "error": error if isinstance(error, dict) else {"message": str(error)}}
