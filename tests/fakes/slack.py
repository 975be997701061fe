"""Slack's Web API and event delivery, on loopback."""

import html
import itertools
import json
import math
import re
from collections import defaultdict, deque
from decimal import Decimal

from aiohttp import web

from tests.fakes.platform import FakePlatform, Fault, Said, Shown
from tests.fakes.slack_events import SIGNING_SECRET, Courier
from tests.fakes.slack_text import Malformed, read

BOT = {"user": "U0BOT", "bot_id": "B0BOT"}
BOT_TOKEN = "xoxb-1111-2222-loopbackonly"
APP_TOKEN = "xapp-1-A111-2222-loopbackonly"
WRITES = ("chat.postMessage", "chat.update", "files.completeUploadExternal")
INTERVALS = {"chat.postMessage": 1, "files.getUploadURLExternal": 0.6, "files.completeUploadExternal": 0.6}
TIER_3_INTERVAL = 1.2
BURST = 3


class Refused(Exception):
    """A well-formed call that Slack turns down. Its argument is the error code."""


class FakeSlack(FakePlatform):
    kind = "slack"
    user = "U0ADA"
    colleague = "U0BEN"
    stranger = "U0EVE"

    def __init__(self, clock=None, rate_limits=False, http=False):
        """With `http`, the settings hold a signing secret, and the test sets `courier.request_url`."""
        super().__init__(clock, rate_limits)
        self.http = http
        self.courier = Courier(self.clock)
        self.chats = defaultdict(dict)
        """Each chat's messages, by ts."""
        self.calls = []
        """The method and the arguments of each."""
        self.mishaps = defaultdict(deque)
        """For a method, what befalls its coming calls: a Fault, a Hold or an error code."""
        self.page_size = 100
        self.silent = False
        """No events are sent, as when their retries have run out."""
        self._uploads = {}
        self._full_at = defaultdict(float)
        self._last_ts = Decimal(0)
        self._numbers = itertools.count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/api/{method}", self._call)
        app.router.add_get("/socket", self.courier.serve_socket)
        app.router.add_post("/upload/{id}", self._take_bytes)
        self._server = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._server.setup()
        await web.TCPSite(self._server, "127.0.0.1", 0).start()
        self._origin = f"127.0.0.1:{self._server.addresses[0][1]}"
        return self

    async def __aexit__(self, *error):
        await self.courier.close()
        await self._server.cleanup()

    def settings(self):
        way_in = {"signing_secret": SIGNING_SECRET} if self.http else {"app_token": APP_TOKEN}
        allow = [self.user, self.colleague]
        return {"bot_token": BOT_TOKEN, "api_url": f"http://{self._origin}/api/", "allow": allow, **way_in}

    @property
    def listening(self):
        return bool(self.courier.sockets or self.courier.request_url)

    async def direct(self, text, user=None):
        return await self.write(f"D{(user or self.user)[1:]}", _typed(text), user=user or self.user)

    async def mention(self, text, user=None, room=0):
        return await self.write(f"C0{room}", f"<@{BOT['user']}> {_typed(text)}", user=user or self.user)

    async def chatter(self, text, user=None, room=0):
        return await self.write(f"C0{room}", _typed(text), user=user or self.user)

    async def follow_up(self, said, text, user=None, to=None, as_bot=False):
        author = {"user": "U0OTHERBOT", "bot_id": "B0OTHER"} if as_bot else {"user": user or self.user}
        return await self.write(said.chat, (f"<@{to}> " if to else "") + _typed(text), said.thread, **author)

    async def write(self, chat, text, thread=None, **fields):
        """Adds a message whose text is already in Slack's form, and sends its events."""
        message = {"type": "message", "ts": self._next_ts(), "text": text, "user": self.user, **fields}
        ts = message["ts"]
        if thread:
            message["thread_ts"] = thread
            if root := self.chats[chat].get(thread):
                root.update(thread_ts=thread, reply_count=root.get("reply_count", 0) + 1, latest_reply=ts)
        self.chats[chat][ts] = message
        said = Said(ts, chat, thread or (None if chat.startswith("D") else ts))
        if not self.silent:
            events = self.events_of(said)
            for event in events if next(self._numbers) % 2 else reversed(events):
                await self.courier.send_event(event)
        return said

    def events_of(self, said):
        event = {**self.chats[said.chat][said.id], "channel": said.chat, "event_ts": said.id}
        if said.chat.startswith("D"):
            return [{**event, "channel_type": "im"}]
        twins = [{**event, "type": "app_mention"}] if f"<@{BOT['user']}>" in event["text"] else []
        return [{**event, "channel_type": "channel"}, *twins]

    async def click(self, shown, label, user=None):
        action = {"type": "button", "action_id": "a", "value": shown.buttons[label], "action_ts": self._next_ts()}
        await self.courier.send_click(
            {
                "type": "block_actions",
                "team": {"id": "T1"},
                "user": {"id": user or self.user, "username": "someone"},
                "trigger_id": f"trigger.{next(self._numbers)}",
                "container": {"type": "message", "message_ts": shown.id, "channel_id": shown.chat},
                "channel": {"id": shown.chat},
                "message": self.chats[shown.chat][shown.id],
                "actions": [action],
            }
        )

    async def drop_connections(self):
        self.courier.cut()

    def remove(self, shown):
        super().remove(shown)
        del self.chats[shown.chat][shown.id]

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    def _next_ts(self):
        self._last_ts = max(self._last_ts + Decimal("0.0001"), Decimal(f"{self.clock.now().timestamp():.6f}"))
        return str(self._last_ts)

    async def _call(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        arguments = {**request.query, **body}
        self.calls.append((method, arguments))
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        if not self.token_valid or request.headers.get("Authorization") != f"Bearer {token}":
            return _error("invalid_auth")
        coming = self.mishaps[method] or (self.faults if method in WRITES else ())
        mishap = coming.popleft() if coming else None
        if pause := 1 if mishap is Fault.RATE_LIMIT else self._pause(method, arguments):
            self.rate_errors += 1
            return _error("ratelimited", status=429, headers={"Retry-After": str(pause)})
        if mishap is Fault.SERVER_ERROR:
            return web.Response(status=503, text="<html>Unavailable</html>", content_type="text/html")
        if isinstance(mishap, str):
            return _error(mishap)
        try:
            answer = await getattr(self, "_" + method.replace(".", "_").lower())(arguments)
        except Refused as refusal:
            return _error(str(refusal))
        except (Malformed, KeyError, AttributeError) as flaw:
            self.violations.append(f"{method}: {flaw!r}")
            return _error(str(flaw) if isinstance(flaw, Malformed) else "invalid_arguments")
        if mishap is Fault.LOST_ANSWER:
            request.transport.abort()
        elif hold := mishap or (self.holds and method in WRITES and method != "chat.update" and self.holds.popleft()):
            hold.taken.set()
            await hold.release.wait()
        return web.json_response({"ok": True, **answer})

    def _pause(self, method, arguments):
        if not self.rate_limits or method in ("auth.test", "apps.connections.open"):
            return 0
        bucket = (method, arguments.get("channel") if method == "chat.postMessage" else None)
        interval, now = INTERVALS.get(method, TIER_3_INTERVAL), self.clock.monotonic()
        burst = 50 if method.startswith("conversations.") else BURST
        full_at = max(self._full_at[bucket], now) + interval
        if (excess := full_at - now - burst * interval) > 0.001:
            return math.ceil(excess)
        self._full_at[bucket] = full_at
        return 0

    async def _auth_test(self, _):
        return {"team_id": "T1", "user_id": BOT["user"], "bot_id": BOT["bot_id"]}

    async def _apps_connections_open(self, _):
        return {"url": f"ws://{self._origin}/socket"}

    async def _chat_postmessage(self, arguments):
        reading, metadata = read(arguments, parse="none"), arguments.get("metadata")
        fields = {"metadata": metadata} if metadata and re.fullmatch(r"[\w-]+", metadata["event_type"]) else {}
        shown = await self._post(arguments["channel"], arguments.get("thread_ts"), arguments["text"], **fields)
        self._show(shown, reading)
        return {"channel": shown.chat, "ts": shown.id}

    async def _chat_update(self, arguments):
        shown, reading = self._own(arguments), read(arguments, parse="client")
        if "blocks" not in arguments and shown.buttons:
            return {"ts": shown.id}
        self._show(shown, reading)
        message = self.chats[shown.chat][shown.id]
        message["text"] = arguments["text"]
        change = {"type": "message", "subtype": "message_changed", "channel": shown.chat, "message": message}
        await self.courier.send_event({**change, "ts": self._next_ts(), "hidden": True})
        return {"ts": shown.id}

    async def _chat_delete(self, arguments):
        self.remove(self._own(arguments))
        return {}

    async def _conversations_history(self, arguments):
        messages = reversed(self.chats[arguments["channel"]].values())
        top = [m for m in messages if m.get("thread_ts", m["ts"]) == m["ts"] or m.get("subtype") == "thread_broadcast"]
        return self._page(top, arguments)

    async def _conversations_replies(self, arguments):
        chat, root = self.chats[arguments["channel"]], arguments["ts"]
        if root not in chat:
            raise Refused("thread_not_found")
        replies = [message for message in chat.values() if message.get("thread_ts") == root != message["ts"]]
        return self._page(replies, arguments, [chat[root]])

    async def _files_getuploadurlexternal(self, arguments):
        if not int(arguments["length"]):
            raise Refused("missing_argument")
        file_id = f"F0{next(self._numbers)}"
        self._uploads[file_id] = {"name": arguments["filename"], "size": int(arguments["length"])}
        return {"file_id": file_id, "upload_url": f"http://{self._origin}/upload/{file_id}"}

    async def _take_bytes(self, request):
        self._uploads[request.match_info["id"]]["data"] = await request.read()
        return web.Response(text="OK")

    async def _files_completeuploadexternal(self, arguments):
        [file] = json.loads(arguments["files"])
        upload = self._uploads.pop(file["id"])
        if len(data := upload.pop("data")) != upload["size"]:
            raise Malformed("invalid_arguments")
        files = [{**file, **upload}]
        shown = await self._post(arguments["channel_id"], arguments.get("thread_ts"), "", files=files)
        shown.file = (upload["name"], data)
        return {"files": [file]}

    async def _files_delete(self, arguments):
        for shown in self.shown:
            if any(file["id"] == arguments["file"] for file in self.chats[shown.chat][shown.id].get("files", ())):
                self.remove(shown)
                return {}
        raise Refused("file_not_found")

    async def _post(self, chat, thread, text, **fields):
        if not re.fullmatch(r"[CDG][A-Z0-9]+", chat):
            raise Refused("channel_not_found")
        if thread and self.chats[chat].get(thread, {}).get("thread_ts", thread) != thread:
            raise Malformed("invalid_thread_ts")
        said = await self.write(chat, text, thread, **BOT, **fields)
        self.shown.append(shown := Shown(said.id, chat, thread))
        return shown

    def _own(self, arguments):
        for shown in self.shown:
            if (shown.chat, shown.id) == (arguments["channel"], arguments["ts"]):
                return shown
        raise Refused("message_not_found")

    def _show(self, shown, reading):
        shown.text, shown.links, shown.code, shown.buttons = reading.text, reading.links, reading.code, reading.buttons
        shown.history.append(reading.text)
        self.pings += reading.pings

    def _page(self, messages, arguments, root=()):
        messages = [message for message in messages if Decimal(message["ts"]) > Decimal(arguments.get("oldest", 0))]
        if cursor := arguments.get("cursor"):
            messages = list(itertools.dropwhile(lambda message: message["ts"] != cursor, messages))
        size = min(self.page_size, int(arguments.get("limit", 100)))
        page, rest = [*root, *messages[:size]], messages[size:]
        if arguments.get("include_all_metadata") not in ("1", "true"):
            page = [{name: value for name, value in message.items() if name != "metadata"} for message in page]
        following = {"next_cursor": rest[0]["ts"] if rest else ""}
        return {"messages": page, "has_more": bool(rest), "response_metadata": following}


def _typed(text):
    """What Slack makes of the text that a person types."""
    return re.sub(r"https?://\S+", r"<\g<0>>", html.escape(text, quote=False))


def _error(code, **response):
    return web.json_response({"ok": False, "error": code}, **response)
