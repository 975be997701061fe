"""Discord's gateway: sessions, heartbeats, and resuming with a replay."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

MESSAGE_CONTENT = 1 << 15


@dataclass
class Session:
    socket: web.WebSocketResponse | None
    transport: object
    events: list[dict] = field(default_factory=list)


class Gateway:
    def __init__(self, platform):
        self._platform = platform
        self.sessions = {}
        self.identifies = []
        """The intents of each."""
        self.resumes = 0
        self.dials = 0
        self.hangs_up = False

    @property
    def listening(self):
        return any(session.socket is not None for session in self.sessions.values())

    async def dispatch(self, name, data):
        for session in list(self.sessions.values()):
            await self._send(session, name, data)

    def drop(self, resumable):
        for session in self.sessions.values():
            if session.socket is not None:
                session.socket = None
                session.transport.abort()
        if not resumable:
            self.sessions.clear()

    async def handle(self, request):
        self.dials += 1
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if (request.query.get("v"), request.query.get("encoding")) != ("10", "json"):
            self._platform.violations.append(f"gateway query: {request.query_string}")
        if self.hangs_up:
            await socket.close(code=4000)
            return socket
        try:
            with suppress(ConnectionError):
                await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
                async for frame in socket:
                    if frame.type is WSMsgType.TEXT:
                        await self._answer(socket, request.transport, json.loads(frame.data))
        finally:
            for name, session in list(self.sessions.items()):
                if session.socket is socket:
                    session.socket = None
                    if socket.close_code in (1000, 1001):
                        del self.sessions[name]
        return socket

    async def _answer(self, socket, transport, frame):
        platform, data = self._platform, frame["d"]
        if frame["op"] == 1:
            await socket.send_json({"op": 11})
        elif not platform.token_valid or data.get("token") != platform.token:
            await socket.close(code=4004)
        elif frame["op"] == 2:
            self.identifies.append(data["intents"])
            if data["intents"] & MESSAGE_CONTENT and not platform.content_intent:
                await socket.close(code=4014)
                return
            name = f"session{len(self.identifies)}"
            session = Session(None, transport)
            for event in platform.greeting(name):
                await self._send(session, *event)
            self.sessions[name] = session
            await self._attach(session, socket, 0)
        elif frame["op"] == 6 and (session := self.sessions.get(data["session_id"])):
            self.resumes += 1
            session.socket, session.transport = None, transport
            await self._send(session, "RESUMED", {})
            await self._attach(session, socket, data["seq"])
        else:
            await socket.send_json({"op": 9, "d": False})

    async def _attach(self, session, socket, sent):
        while sent < len(session.events):
            await socket.send_json(session.events[sent])
            sent += 1
        session.socket = socket

    async def _send(self, session, name, data):
        session.events.append(event := {"op": 0, "t": name, "s": len(session.events) + 1, "d": data})
        if session.socket is not None:
            with suppress(ConnectionError):
                await session.socket.send_json(event)
