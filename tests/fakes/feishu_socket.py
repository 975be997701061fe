"""Feishu's event socket, after `lark_oapi.ws` and its pbbp2.proto."""

import asyncio
import base64
import itertools
import json

from aiohttp import web
from google.protobuf import descriptor_pb2, message_factory, text_format

_SCHEMA = """name: "pbbp2.proto" package: "pbbp2"
message_type { name: "Header"
  field { name: "key" number: 1 label: LABEL_REQUIRED type: TYPE_STRING }
  field { name: "value" number: 2 label: LABEL_REQUIRED type: TYPE_STRING } }
message_type { name: "Frame"
  field { name: "SeqID" number: 1 label: LABEL_REQUIRED type: TYPE_UINT64 }
  field { name: "LogID" number: 2 label: LABEL_REQUIRED type: TYPE_UINT64 }
  field { name: "service" number: 3 label: LABEL_REQUIRED type: TYPE_INT32 }
  field { name: "method" number: 4 label: LABEL_REQUIRED type: TYPE_INT32 }
  field { name: "headers" number: 5 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".pbbp2.Header" }
  field { name: "payload" number: 8 label: LABEL_OPTIONAL type: TYPE_BYTES }
  field { name: "LogIDNew" number: 9 label: LABEL_OPTIONAL type: TYPE_STRING } }"""
Frame = message_factory.GetMessages([text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())])["pbbp2.Frame"]
SERVICE = 33554678
CONFIG = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 90}
RETRIES = (15, 300, 3600, 21_600)


class EventSocket:
    def __init__(self, platform):
        self._platform = platform
        self.socket = None
        self.part_bytes = 4096
        self.mute = False
        self.heartbeats = 0
        self.unacknowledged = {}
        self.answers = []
        self._tickets, self._ids, self._retries = set(), itertools.count(1), []

    def endpoint(self, url):
        self._tickets.add(ticket := f"ticket{next(self._ids)}")
        query = f"device_id=7&service_id={SERVICE}&ticket={ticket}"
        return {"URL": f"{url.replace('http', 'ws')}/ws/v2?{query}", "ClientConfig": CONFIG}

    def close(self):
        for retry in self._retries:
            retry.cancel()

    async def connect(self, request):
        if request.query["ticket"] not in self._tickets:
            raise web.HTTPForbidden(headers={"handshake-status": "403", "handshake-msg": "invalid ticket"})
        self._tickets.remove(request.query["ticket"])
        self.socket = socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            async for message in socket:
                if not self.mute:
                    await self._take(socket, Frame.FromString(message.data))
        finally:
            if self.socket is socket:
                self.socket = None
        return socket

    async def emit(self, kind, event, retries=RETRIES):
        event_id = f"event{next(self._ids)}"
        header = {"event_id": event_id, "event_type": kind, "create_time": "1700000000000", "tenant_key": "tenant"}
        self.unacknowledged[event_id] = json.dumps({"schema": "2.0", "header": header, "event": event}).encode()
        await self._push(event_id)
        self._retries.append(asyncio.create_task(self._retry(event_id, retries)))

    async def _retry(self, event_id, pauses):
        for pause in pauses:
            await self._platform.clock.sleep(pause)
            if event_id in self.unacknowledged:
                await self._push(event_id)

    async def _push(self, event_id):
        payload = self.unacknowledged[event_id]
        parts = [payload[start : start + self.part_bytes] for start in range(0, len(payload), self.part_bytes)]
        for number, part in reversed(list(enumerate(parts))):
            headers = {"type": "event", "message_id": event_id, "trace_id": "t", "sum": len(parts), "seq": number}
            if self.socket is not None:
                await self.socket.send_bytes(_frame(1, headers, part))

    async def _take(self, socket, frame):
        headers = {header.key: header.value for header in frame.headers}
        if not frame.IsInitialized() or frame.service != SERVICE or (frame.method and frame.LogIDNew != "log"):
            self._platform.violations.append(f"A malformed frame: {frame}")
        elif frame.method == 0 and headers["type"] == "ping":
            self.heartbeats += 1
            await socket.send_bytes(_frame(0, {"type": "pong"}, json.dumps(CONFIG).encode()))
        elif (response := json.loads(frame.payload))["code"] == 200:
            self.unacknowledged.pop(headers["message_id"], None)
            if response.get("data"):
                self.answers.append(json.loads(base64.b64decode(response["data"])))


def _frame(method, headers, payload):
    pairs = [{"key": key, "value": str(value)} for key, value in headers.items()]
    frame = Frame(SeqID=1, LogID=2**63, service=SERVICE, method=method, headers=pairs, payload=payload, LogIDNew="log")
    return frame.SerializeToString()
