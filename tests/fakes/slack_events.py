"""How Slack delivers: over a socket or by signed HTTP, with a deadline and retries."""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

SIGNING_SECRET = "5e1f0c9d8b7a6f5e4d3c2b1a09876543"
DEADLINE = 3


def signed(body, secret=SIGNING_SECRET, age=0):
    stamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{stamp}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}


class Courier:
    def __init__(self, clock):
        self.clock = clock
        self.sockets = {}
        """Each with its transport."""
        self.request_url = None
        """Where set, payloads go there by HTTP."""
        self.retry_pauses = (0, 60, 300)
        self.acknowledged = []
        self.answers = {}
        """What came with the acknowledgement of each command or click, by its trigger."""
        self._acks = {}
        self._ids = itertools.count(1)
        self._tasks = set()

    async def serve_socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets[socket] = request.transport
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT and (ack := self._acks.get(frame.json()["envelope_id"])):
                    self.answers[ack.trigger] = frame.json().get("payload", {})
                    ack.set()
        finally:
            self.sockets.pop(socket, None)
        return socket

    async def send_event(self, event, attempt=0):
        payload = {"type": "event_callback", "team_id": "T1", "event_id": f"Ev{next(self._ids)}", "event": event}
        await self._start(payload, attempt, self.retry_pauses[attempt:])

    async def send_click(self, payload):
        await self._start(payload, 0, ())

    async def ask_to_reconnect(self):
        for socket in list(self.sockets):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def cut(self):
        while self.sockets:
            self.sockets.popitem()[1].abort()

    async def close(self):
        self.cut()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _start(self, payload, attempt, pauses):
        self._tasks.add(task := asyncio.create_task(self._deliver(payload, attempt, pauses)))
        task.add_done_callback(self._tasks.discard)
        await asyncio.sleep(0)

    async def _deliver(self, payload, first, pauses):
        for attempt, pause in enumerate((*pauses, None), first):
            with suppress(aiohttp.ClientError, OSError):
                if await (self._post if self.request_url else self._push)(payload, attempt):
                    self.acknowledged.append(payload)
                    return
            if pause:
                await self.clock.sleep(pause)

    async def _push(self, payload, attempt):
        if not self.sockets:
            return False
        envelope_id = f"envelope-{next(self._ids)}"
        kind = "events_api" if "event" in payload else "slash_commands" if "command" in payload else "interactive"
        ack = self._acks[envelope_id] = asyncio.Event()
        ack.trigger = payload.get("trigger_id")
        envelope = {"type": kind, "envelope_id": envelope_id, "payload": payload, "retry_attempt": attempt}
        await next(reversed(self.sockets)).send_json(envelope)
        return await self.clock.wait(ack, DEADLINE)

    async def _post(self, payload, attempt):
        body, kind = json.dumps(payload), "application/json"
        if "event" not in payload:
            body = urlencode(payload if "command" in payload else {"payload": body})
            kind = "application/x-www-form-urlencoded"
        headers = {"Content-Type": kind, **signed(body.encode())}
        if attempt:
            headers |= {"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": "http_error"}
        async with (
            self.clock.timeout(DEADLINE),
            aiohttp.request("POST", self.request_url, data=body.encode(), headers=headers) as response,
        ):
            is_json = response.content_type == "application/json"
            self.answers[payload.get("trigger_id")] = await response.json() if is_json else {}
            return response.status == 200
