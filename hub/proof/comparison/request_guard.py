"""Keeps what a control does inside the app that the gate started.

The browser's way to any other host is a proxy that does not answer. What the page needs from such hosts to load is
replayed from its visit. A call to the app is held back, unless its servers can reach nothing outside either.
"""

import re
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from playwright.async_api import Error, ProxySettings, Request, Response, Route, WebSocketRoute

from hub.proof.comparison.links import may_change_data, path_and_query
from hub.proof.comparison.observations import Reach
from hub.proof.comparison.tab import Tab
from hub.proof.page_inspection import RunningApp

_MAX_REPLAY_BYTES = 50_000_000
_READS = ("GET", "HEAD", "OPTIONS")
_ACTIONS = ("document", "fetch", "xhr")
_CALLS = (*_ACTIONS, "script", "eventsource")
_CLASS_NAME = re.compile(r"\.((?:\\.|[\w-])+)")
_KEEP_ALIVE = re.compile(r"^\d{1,2}$|\b(?:ping|pong|heartbeat)\b", re.IGNORECASE)
_TRANSFER_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


@contextmanager
def closed_proxy(app: RunningApp) -> Iterator[ProxySettings]:
    """Yields settings with which a browser context reaches the run's own ports, and nothing else."""
    with socket.socket() as closed:
        # It is bound and never listens, so every connection is refused, and no other program can take the port.
        closed.bind(("127.0.0.1", 0))
        own = (f"{host}:{port}" for port in sorted(app.ports) for host in ("localhost", "127.0.0.1", "[::1]"))
        yield {"server": f"http://127.0.0.1:{closed.getsockname()[1]}", "bypass": ",".join(("<-loopback>", *own))}


class OutsideFiles:
    """This keeps the files that pages loaded from other hosts, such as a library from a CDN."""

    def __init__(self) -> None:
        self.class_names: set[str] = set()
        """The classes that their style sheets name. A page's own scripts cannot read those sheets."""
        self._files: dict[str, tuple[dict[str, str], bytes]] = {}
        self._bytes_left = _MAX_REPLAY_BYTES

    async def keep(self, responses: list[Response], tab: Tab) -> None:
        for response in responses:
            request = response.request
            while request.redirected_from:
                request = request.redirected_from
            if request.url in self._files or request.method != "GET" or not response.ok:
                continue
            with suppress(Error, TimeoutError):
                async with tab.app.clock.timeout(1):
                    body = await response.body()
                if request.resource_type == "stylesheet":
                    names = _CLASS_NAME.findall(body.decode(errors="replace"))
                    self.class_names.update(name.replace("\\", "") for name in names)
                if len(body) <= self._bytes_left:
                    self._bytes_left -= len(body)
                    headers = {name: value for name, value in response.headers.items() if name not in _TRANSFER_HEADERS}
                    self._files[request.url] = (headers, body)

    def has(self, request: Request) -> bool:
        return request.method == "GET" and request.url in self._files

    async def replay_in(self, tab: Tab) -> None:
        # Routing turns the browser's cache off, so it is done only where it is needed.
        if self._files:
            await tab.page.context.route(lambda url: url in self._files, self._replay)

    async def _replay(self, route: Route) -> None:
        if not self.has(route.request):
            return await route.abort()
        headers, body = self._files[route.request.url]
        return await route.fulfill(headers=headers, body=body)


class RequestGuard:
    """The guard watches one tab while its controls are used, and holds back what is past their reach."""

    def __init__(self, tab: Tab, files: OutsideFiles) -> None:
        self.wrote = False
        self.read = False
        """Whether it asked the app for something that no page asks for as it loads."""
        self.called_out = False
        self.reach = Reach.KNOWN
        self.known_reads: Collection[str] = ()
        self._tab = tab
        self._files = files
        self._is_armed = False
        self._is_routing = False

    async def install(self) -> None:
        context = self._tab.page.context
        await self._files.replay_in(self._tab)
        await context.route_web_socket(self._tab.app.owns, self._relay)
        context.on("request", self._note)

    @property
    def needs(self) -> Reach | None:
        """The reach that the requests need which were held back, if any were."""
        if self.wrote and self.reach is not Reach.WRITES:
            return Reach.WRITES
        return Reach.READS if self.read and self.reach is Reach.KNOWN else None

    async def arm(self) -> None:
        self.wrote = False
        self.read = False
        self.called_out = False
        self._is_armed = True
        if self.reach is not Reach.WRITES and not self._is_routing:
            self._is_routing = True
            await self._tab.page.context.route("**/*", self._hold)

    async def load_anew(self, route: str) -> None:
        """Opens the route. The guard stays until the old page is gone, as one of its timers may still write."""
        self._tab.page.once("framenavigated", lambda _: setattr(self, "_is_armed", False))
        await self._tab.open(route)
        if self._is_routing:
            self._is_routing = False
            await self._tab.page.context.unroute("**/*", self._hold)

    def _is_a_write(self, request: Request) -> bool:
        is_a_call = request.resource_type != "document"
        is_an_action = request.resource_type in _ACTIONS and may_change_data(request.url, is_a_call)
        is_unsafe = request.method not in _READS or is_an_action
        return self._is_armed and is_unsafe and self._tab.app.owns(request.url)

    def _is_a_new_read(self, request: Request) -> bool:
        is_a_call = request.resource_type in (*_ACTIONS, "eventsource") and self._tab.app.owns(request.url)
        return self._is_armed and is_a_call and path_and_query(request.url) not in self.known_reads

    def _note(self, request: Request) -> None:
        if self._is_a_write(request):
            self.wrote = True
        elif self._is_a_new_read(request):
            self.read = True
        elif request.url.startswith("http") and not (self._tab.app.owns(request.url) or self._files.has(request)):
            self.called_out |= request.resource_type in _CALLS

    async def _hold(self, route: Route) -> None:
        is_held = self._is_a_write(route.request) or (self.reach is Reach.KNOWN and self._is_a_new_read(route.request))
        with suppress(Error):
            await (route.abort("aborted") if is_held else route.fallback())

    def _relay(self, page_side: WebSocketRoute) -> None:
        server_side = page_side.connect_to_server()

        def send(message: str | bytes) -> None:
            is_write = self._is_armed and not (isinstance(message, str) and _KEEP_ALIVE.search(message[:60]))
            self.wrote |= is_write
            if not is_write or self.reach is Reach.WRITES:
                server_side.send(message)

        page_side.on_message(send)
