"""The SDK's transport over an agent's pipes.

The SDK's own has no limit on a line, and gives each message a task, so that handlers finish out of order. This one
hands over updates and permission requests itself, one at a time, and leaves the matching of answers to the SDK.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable
from typing import Protocol

from hub.agents import loose
from hub.agents.loose import Json
from hub.sandbox.child import Child

PERMISSION_REQUEST = "session/request_permission"

log = logging.getLogger(__name__)


class Listener(Protocol):
    async def on_update(self, params: Json) -> None: ...

    async def on_permission(self, params: Json) -> Awaitable[Json]:
        """Takes note of the request, and returns the answer that is to come."""


class Wire:
    def __init__(self, child: Child, listener: Listener) -> None:
        self._child = child
        self._listener = listener
        self.overflowed = False
        self.closed = asyncio.Event()

    async def send(self, message: Json) -> None:
        """Never waits, so that an agent that has stopped reading cannot hold up its own cancellation."""
        if self._child.stdin.is_closing():
            raise ConnectionError
        self._child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        while line := await self._read_line():
            message = _decode(line)
            method, params = message.get("method"), loose.table(message, "params")
            if method == "session/update":
                await self._listener.on_update(params)
            elif method == PERMISSION_REQUEST and "id" in message:
                return message | {"params": await self._listener.on_permission(params)}
            elif isinstance(method, str):
                return message
            elif "id" in message:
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
    try:
        return loose.table(json.loads(line.decode("utf-8-sig", "replace"), strict=False))
    except (ValueError, RecursionError):
        log.debug("An agent wrote %d bytes that are not JSON to its standard output.", len(line))
        return {}


def _response(message: Json) -> Json:
    """The SDK takes an error beside a null result for a success, and dies of an error that is a string."""
    error = message.get("error")
    if error is None:
        return {"id": message["id"], "result": message.get("result")}
    return {"id": message["id"], "error": error if isinstance(error, dict) else {"message": str(error)}}
