"""A homeserver's client-server API, as the Matrix specification gives it, for one logged-in account.

Every event is in one stream, and a token is a place in it.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from fnmatch import fnmatchcase

from aiohttp import web

from hub.testing import Fault, answer_post

BOT, TOKEN = "@nightdesk:example.org", "syt_bmlnaHRkZXNr_loopback"
MAX_EVENT_BYTES = 65_536
MAX_UPLOAD_BYTES = 2**20
PAGE = 20
"""A server may give fewer than were asked for."""
MEMBER = "m.room.member"


class MatrixError(Exception):
    def __init__(self, status, code, **more):
        self.status, self.body = status, {"errcode": code, "error": code.replace("_", " ").lower(), **more}


def relation_of(event):
    relation = event["content"].get("m.relates_to")
    return relation if isinstance(relation, dict) else {}


def passes(event, wanted):
    def among(patterns):
        return any(fnmatchcase(event["type"], pattern) for pattern in patterns)

    return among(wanted.get("types", ["*"])) and not among(wanted.get("not_types", []))


class Homeserver:
    def __init__(self, platform):
        self.events, self.media, self.transactions = [], {}, {}
        self.polls = 0
        self._platform, self._news = platform, asyncio.Event()
        self.app = web.Application(middlewares=[self._guard], client_max_size=2 * MAX_UPLOAD_BYTES)
        v3, v1 = "/_matrix/client/v3", "/_matrix/client/v1"
        self.app.add_routes(
            [
                web.get(f"{v3}/account/whoami", self._whoami),
                web.get(f"{v3}/sync", self._sync),
                web.post(f"{v3}/createRoom", self._create),
                web.post(v3 + "/join/{room}", self._join),
                web.post(v3 + "/rooms/{room}/leave", self._leave),
                web.put(v3 + "/rooms/{room}/send/{type}/{transaction}", self._send),
                web.put(v3 + "/rooms/{room}/redact/{event}/{transaction}", self._redact),
                web.get(v3 + "/rooms/{room}/event/{event}", self._event),
                web.get(v3 + "/rooms/{room}/messages", self._messages),
                web.get(v3 + "/rooms/{room}/joined_members", self._joined_members),
                web.get(v3 + "/rooms/{room}/state/{type}", self._state),
                web.get(v1 + "/rooms/{room}/relations/{event}/{relation}", self._relations),
                web.get(f"{v1}/media/config", self._media_config),
                web.get(v1 + "/media/download/{server}/{media}", self._download),
                web.post("/_matrix/media/v3/upload", self._upload),
            ]
        )

    def add(self, room, sender, kind, content, **more):
        event = {"room_id": room, "sender": sender, "type": kind, "content": content, "unsigned": {}, **more}
        event["event_id"] = f"${secrets.token_urlsafe(32)}"
        event["origin_server_ts"] = int(self._platform.clock.now().timestamp() * 1000)
        self.events.append(event)
        self._news.set()
        self._news = asyncio.Event()
        return event

    def set_membership(self, room, user, membership, by=None, **more):
        before = self.membership(room, user)
        event = self.add(room, by or user, MEMBER, {"membership": membership, **more}, state_key=user)
        event["unsigned"] = {"prev_content": {"membership": before}} if before else {}

    def membership(self, room, user, place=None):
        changes = [
            each for each in self._of(room, end=place) if (each["type"], each.get("state_key")) == (MEMBER, user)
        ]
        return changes[-1]["content"]["membership"] if changes else None

    def redact(self, event_id, by):
        event = self.find(event_id)
        redaction = self.add(event["room_id"], by, "m.room.redaction", {"redacts": event_id})
        event["content"], event["unsigned"] = {}, {"redacted_because": redaction}
        return redaction

    def find(self, event_id):
        if not (event := next((each for each in self.events if each["event_id"] == event_id), None)):
            raise MatrixError(404, "M_NOT_FOUND")
        return event

    def related(self, event_id, kind):
        pairs = ((each, relation_of(each)) for each in self.events)
        return [each for each, to in pairs if (to.get("event_id"), to.get("rel_type")) == (event_id, kind)]

    def store(self, data):
        self.media[uri := f"mxc://example.org/{secrets.token_hex(12)}"] = data
        return uri

    def _of(self, room, start=0, end=None):
        return [event for event in self.events[start:end] if event["room_id"] == room]

    def _place(self, token):
        if not (token.startswith("s") and token[1:].isdecimal()):
            raise MatrixError(400, "M_INVALID_PARAM")
        return int(token[1:])

    def _room(self, request):
        if self.membership(room := request.match_info["room"], BOT) != "join":
            raise MatrixError(403, "M_FORBIDDEN")
        return room

    def _malformed(self, problem, status=400, code="M_BAD_JSON"):
        self._platform.violations.append(problem)
        return MatrixError(status, code)

    @web.middleware
    async def _guard(self, request, handler):
        try:
            if "access_token" in request.query:
                raise self._malformed("The token is in a URL.")
            if request.match_info.http_exception:
                raise self._malformed(f"{request.method} {request.path}", 404, "M_UNRECOGNIZED")
            if request.headers.get("Authorization") != f"Bearer {TOKEN}" or not self._platform.token_valid:
                raise MatrixError(401, "M_UNKNOWN_TOKEN")
            answer = await handler(request)
        except MatrixError as error:
            return web.json_response(error.body, status=error.status)
        return web.json_response(answer) if isinstance(answer, dict) else answer

    async def _whoami(self, request):
        return {"user_id": BOT, "device_id": "HUB"}

    async def _sync(self, request):
        since = self._place(request.query["since"]) if "since" in request.query else None
        wanted = json.loads(request.query.get("filter", "{}")).get("room", {}).get("timeline", {})
        self.polls += 1
        try:
            if since == len(self.events):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), int(request.query.get("timeout", 0)) / 1000)
        finally:
            self.polls -= 1
        rooms = {}
        for room in dict.fromkeys(event["room_id"] for event in self.events[since:]):
            now, before = self.membership(room, BOT), self.membership(room, BOT, since or 0)
            if now == "join":
                # A room that is new to the account comes with its recent past.
                timeline = self._timeline(room, since if before == "join" else 0, wanted)
                rooms.setdefault("join", {})[room] = {"timeline": timeline}
            elif now == "invite" and before != "invite":
                state = [each for each in self._of(room) if "state_key" in each]
                stripped = [{key: each[key] for key in ("type", "state_key", "sender", "content")} for each in state]
                rooms.setdefault("invite", {})[room] = {"invite_state": {"events": stripped}}
        return {"next_batch": f"s{len(self.events)}"} | ({"rooms": rooms} if rooms else {})

    def _timeline(self, room, start, wanted):
        events = [event for event in self._of(room, start) if passes(event, wanted)]
        shown = events[-min(wanted.get("limit", PAGE), PAGE) :]
        place = self.events.index(shown[0]) if shown else len(self.events)
        return {"events": shown, "limited": len(shown) < len(events), "prev_batch": f"s{place}"}

    def _backwards(self, request, events, onwards):
        if request.query.get("dir", "b") != "b":
            raise self._malformed("Only backward paging is imitated.")
        start, end = (self._place(request.query[key]) if key in request.query else None for key in ("to", "from"))
        within = {event["event_id"] for event in self.events[start:end]}
        events = [event for event in reversed(events) if event["event_id"] in within]
        chunk = events[: min(int(request.query.get("limit", 10)), PAGE)]
        return {"chunk": chunk} | ({onwards: f"s{self.events.index(chunk[-1])}"} if len(chunk) < len(events) else {})

    async def _messages(self, request):
        wanted = json.loads(request.query.get("filter", "{}"))
        return self._backwards(request, [each for each in self._of(self._room(request)) if passes(each, wanted)], "end")

    async def _relations(self, request):
        parent = await self._event(request)
        return self._backwards(request, self.related(parent["event_id"], request.match_info["relation"]), "next_batch")

    async def _event(self, request):
        self._room(request)
        event = self.find(request.match_info["event"])
        edits = [each for each in self.related(event["event_id"], "m.replace") if each["sender"] == event["sender"]]
        return event | {"unsigned": event["unsigned"] | ({"m.relations": {"m.replace": edits[-1]}} if edits else {})}

    async def _joined_members(self, request):
        room = self._room(request)
        users = {event["state_key"] for event in self._of(room) if event["type"] == MEMBER}
        joined = [user for user in users if self.membership(room, user) == "join"]
        return {"joined": {user: {"display_name": display_name(user)} for user in joined}}

    async def _state(self, request):
        if not (
            events := [each for each in self._of(self._room(request)) if each["type"] == request.match_info["type"]]
        ):
            raise MatrixError(404, "M_NOT_FOUND")
        return events[-1]["content"]

    async def _create(self, request):
        body, room = await request.json(), f"!{secrets.token_hex(6)}:example.org"
        self.set_membership(room, BOT, "join")
        for user in body.get("invite", ()):
            self.set_membership(room, user, "invite", BOT, is_direct=body.get("is_direct", False))
        return {"room_id": room}

    async def _join(self, request):
        await request.json()
        if self.membership(room := request.match_info["room"], BOT) not in ("invite", "join"):
            raise MatrixError(403, "M_FORBIDDEN")
        self.set_membership(room, BOT, "join")
        return {"room_id": room}

    async def _leave(self, request):
        await request.json()
        self.set_membership(request.match_info["room"], BOT, "leave")
        return {}

    async def _send(self, request):
        room, kind, content = self._room(request), request.match_info["type"], await request.json()
        fault = self._platform.faults.popleft() if self._platform.faults else None
        if fault is Fault.RATE_LIMIT:
            self._platform.rate_errors += 1
            raise MatrixError(429, "M_LIMIT_EXCEEDED", retry_after_ms=50)
        if fault is Fault.SERVER_ERROR:
            raise MatrixError(500, "M_UNKNOWN")
        if request.path not in self.transactions:
            self._check(kind, content)
            self.transactions[request.path] = event = self.add(room, BOT, kind, content)
            self._platform.display(event)
        return await answer_post(
            self._platform, request, fault, {"event_id": self.transactions[request.path]["event_id"]}
        )

    def _check(self, kind, content):
        # The signatures and the room's links take some of an event's size.
        if len(json.dumps(content, ensure_ascii=False).encode()) > MAX_EVENT_BYTES - 1500:
            raise self._malformed("The event is too large.", 413, "M_TOO_LARGE")
        if kind == "m.room.message" and not all(isinstance(content.get(key), str) for key in ("msgtype", "body")):
            raise self._malformed("A message has no msgtype or body.")
        relation = content.get("m.relates_to", {})
        if relation.get("rel_type") in ("m.thread", "m.replace"):
            parent = relation_of(self.find(relation["event_id"])).get("rel_type")
            if parent == "m.replace" or (parent and relation["rel_type"] == "m.thread"):
                raise self._malformed(f"{relation['rel_type']} on {parent}", code="M_UNKNOWN")
        if relation.get("rel_type") == "m.annotation":
            others = self.related(relation["event_id"], "m.annotation")
            if any((each["sender"], relation_of(each)["key"]) == (BOT, relation["key"]) for each in others):
                raise self._malformed("The reaction is there already.", code="M_DUPLICATE_ANNOTATION")

    async def _redact(self, request):
        await request.json()
        self._platform.conceal(event := await self._event(request))
        return {"event_id": self.redact(event["event_id"], BOT)["event_id"]}

    async def _media_config(self, request):
        return {"m.upload.size": MAX_UPLOAD_BYTES}

    async def _upload(self, request):
        if len(data := await request.read()) > MAX_UPLOAD_BYTES:
            raise MatrixError(413, "M_TOO_LARGE")
        return {"content_uri": self.store(data)}

    async def _download(self, request):
        if (data := self.media.get("mxc://{server}/{media}".format_map(request.match_info))) is None:
            raise MatrixError(404, "M_NOT_FOUND")
        return web.Response(body=data)


def display_name(user):
    return user[1:].partition(":")[0].capitalize()
