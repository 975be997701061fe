"""An adapter with no hub behind it."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from hub.api import Address, Click, Clock, CommandInfo, HttpRequest, Inbound, NightdeskError
from hub.settings.channels import load_adapter
from tests.fakes.platform import Hold
from tests.kit.waiting import until


class RecordingHost:
    """A `ChannelHost` in memory. Give the same one to a second `running_channel` to restart the hub."""

    def __init__(self, name, clock=None):
        self.name = name
        self.clock = clock or Clock()
        self.events = []
        """The first delivery of each key, in order."""
        self.deliveries = []
        """Every event that was taken, repeats included."""
        self.sessions = []
        """What `conversations` returns."""
        self.saved = {}
        self.cursor_writes = 0
        self.refused = set()
        """The senders whom `admits` turns away."""
        self.failures = 0
        """How many coming calls of `receive` raise."""
        self.connections = 0
        self.crashes = []
        """What `run` has raised since it first connected."""
        self.revisions = []
        self.moves = []
        self.announcements = []
        self.menu = [CommandInfo("help", "List the commands", ""), CommandInfo("stop", "End the turn", "[all]")]
        self._holds = []
        self._handlers = {}
        self._server = None

    def connected(self):
        self.connections += 1

    async def receive(self, event):
        if self._holds:
            hold = self._holds.pop(0)
            hold.taken.set()
            await hold.release.wait()
        if self.failures:
            self.failures -= 1
            raise NightdeskError("The disk is full. Free some space.")
        self.deliveries.append(event)
        if all(event.key != known.key for known in self.events):
            self.events.append(event)

    async def revise(self, revision):
        self.revisions.append(revision)

    async def moved(self, old_chat, new_chat):
        self.moves.append((old_chat, new_chat))

    def commands(self):
        return self.menu

    def announce(self, text):
        self.announcements.append(text)

    def admits(self, sender_id):
        return sender_id not in self.refused

    async def conversations(self):
        return list(self.sessions)

    async def cursors(self):
        return dict(self.saved)

    async def save_cursor(self, name, value):
        self.cursor_writes += 1
        if value is None:
            self.saved.pop(name, None)
        else:
            self.saved[name] = value

    def serve(self, name, handler):
        self._handlers[name] = handler

    def hold_next_receive(self):
        """The next `receive` stores nothing until it is released."""
        self._holds.append(hold := Hold())
        return hold

    def address(self, said):
        return Address(self.name, said.chat, said.thread)

    @property
    def messages(self):
        return [event for event in self.events if isinstance(event, Inbound)]

    @property
    def clicks(self):
        return [event for event in self.events if isinstance(event, Click)]

    def heard(self, text):
        return next((message for message in self.messages if text in message.text), None)

    async def wait_for(self, text):
        """The first message that holds the text."""
        return await until(lambda: self.heard(text), describe=lambda: f"No {text!r} in {self.events}. {self.crashes}")

    async def url(self, name):
        """Where the handler of that name is served, until `close`."""
        if not self._server:
            app = web.Application()
            app.router.add_post(f"/{self.name}/{{name}}", self._handle)
            self._server = web.AppRunner(app, shutdown_timeout=0.1)
            await self._server.setup()
            await web.TCPSite(self._server, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._server.addresses[0][1]}/{self.name}/{name}"

    async def close(self):
        if server := self._server:
            self._server = None
            await server.cleanup()

    async def _handle(self, request):
        if not (handler := self._handlers.get(request.match_info["name"])):
            raise web.HTTPNotFound
        answer = await handler(HttpRequest(request.headers, await request.read()))
        return web.Response(status=answer.status, text=answer.body, content_type=answer.content_type)


async def build_channel(platform, host):
    adapter = load_adapter(platform.kind)
    return await asyncio.to_thread(adapter.create, adapter.settings.model_validate(platform.settings()), host)


@asynccontextmanager
async def running_channel(platform, host=None):
    """Yields `(channel, host)` once connected. As the hub does, it calls `run` again when that raises."""
    host = host or RecordingHost(platform.kind, platform.clock)
    channel = await build_channel(platform, host)
    earlier = host.connections

    async def supervise():
        while True:
            try:
                await channel.run()
            except Exception as error:
                if host.connections == earlier:
                    raise
                host.crashes.append(error)
            await asyncio.sleep(0.05)

    task = asyncio.create_task(supervise())
    try:
        await until(lambda: host.connections > earlier or (task.done() and task.result()))
        yield channel, host
    finally:
        task.cancel()
        await asyncio.wait([task])
        await host.close()
