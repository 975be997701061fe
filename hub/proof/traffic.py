"""What a page asks of the network, throws and logs."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage, Error, Page, Request, Response, WebSocket

from hub.core.markup import beginning

MOST_ENTRIES = 200
_LONGEST_ENTRY = 2000
_MOST_SOURCES = 300
_NEEDED = frozenset(("document", "script", "stylesheet", "image", "font", "media", "fetch", "xhr", "eventsource"))
_ENDLESS = frozenset(("media", "eventsource"))
_NEVER_HTML = frozenset(("script", "stylesheet", "image", "font"))
_WORDED = frozenset(("document", "script", "fetch", "xhr"))
_DATA = frozenset(("fetch", "xhr", "eventsource"))
_LONG_POLL = re.compile(r"poll|event|stream|subscri|wait|update|change|socket|sync|watch|live|listen|notif", re.I)
_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}


class Supplier(NamedTuple):
    """A server that gave the page data, code or a frame."""

    host: str
    port: int
    gave_data: bool
    """Whether the page read data from it, as against loading a script or reporting to it."""


@dataclass(frozen=True)
class FailedRequest:
    url: str
    kind: str
    reason: str
    status: int = 0
    prompted: bool = False
    """Whether it followed a step."""


class Traffic:
    def __init__(self, page: Page) -> None:
        self.status = 200
        """That of the document that is showing."""
        self.exceptions: list[str] = []
        self.console: list[str] = []
        self.failures: dict[str, FailedRequest] = {}
        self.suppliers: set[Supplier] = set()
        self.overflowed = False
        """Whether there were more failures or exceptions than are kept."""
        self.prompted = False
        self.crashed = False
        self._page = page
        self._open: set[Request] = set()
        self._answered: set[str] = set()
        self._sources: dict[str, Request] = {}
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_finished)
        page.on("requestfailed", self._on_failed)
        page.on("websocket", self._on_socket)
        page.on("pageerror", self._on_exception)
        page.on("console", self._on_console)
        page.on("crash", lambda _: setattr(self, "crashed", True))

    @property
    def waiting(self) -> bool:
        """Whether a request is open that is not a poll."""
        return bool(self._open)

    @property
    def awaited(self) -> list[str]:
        """The addresses of the open requests that may yet bring words, less those that are named like a long poll."""
        urls = (request.url for request in self._open if request.resource_type in _WORDED)
        return sorted(url for url in urls if not _LONG_POLL.search(urlsplit(url).path))

    async def sources(self) -> list[str]:
        """The documents, scripts and data that the page was made from."""
        found = []
        for request in list(self._sources.values()):
            with suppress(Error):
                if response := await request.response():
                    found.append((await response.body()).decode(errors="replace"))
        return found

    def _on_request(self, request: Request) -> None:
        if request.resource_type in _NEEDED - _ENDLESS and _resource(request) not in self._answered:
            self._open.add(request)

    def _on_socket(self, socket: WebSocket) -> None:
        socket.once("framereceived", lambda _: self._note_supplier(socket.url, gave_data=True))

    def _note_supplier(self, url: str, gave_data: bool) -> None:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _DEFAULT_PORTS:
            self.suppliers.add(Supplier(parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme], gave_data))

    def _on_response(self, response: Response) -> None:
        request = response.request
        kind = response.headers.get("content-type", "")
        if "event-stream" in kind:
            self._open.discard(request)
        if request.resource_type in _WORDED | _DATA and not self._is_the_page(request):
            is_read = request.method == "GET" or "graphql" in request.url
            self._note_supplier(request.url, gave_data=request.resource_type in _DATA and is_read)
        if self._is_the_page(request):
            self.status = response.status
            self._open &= {request}
        elif response.status >= 400:
            self._fail(request, f"answered {response.status}", response.status)
        elif response.status == 200 and request.resource_type in _NEVER_HTML and kind.startswith("text/html"):
            self._fail(request, "answered with a web page")
        else:
            self.failures.pop(request.url, None)

    def _on_finished(self, request: Request) -> None:
        self._open.discard(request)
        self._answered.add(_resource(request))
        if request.resource_type in _WORDED and len(self._sources) < _MOST_SOURCES:
            self._sources[request.url] = request

    def _on_failed(self, request: Request) -> None:
        self._open.discard(request)
        # A page may call off its own request.
        if "ERR_ABORTED" not in (request.failure or ""):
            self._fail(request, f"failed with {request.failure}")

    def _fail(self, request: Request, reason: str, status: int = 0) -> None:
        self._answered.add(_resource(request))
        if request.resource_type not in _NEEDED or request.url in self.failures:
            return
        if len(self.failures) < MOST_ENTRIES:
            self.failures[request.url] = FailedRequest(
                request.url, request.resource_type, reason, status, self.prompted
            )
        else:
            self.overflowed = True

    def _on_exception(self, error: Error) -> None:
        text = f"{error.name}: {error.message}" if error.name else error.message
        self.overflowed |= not _keep(self.exceptions, text)
        _keep(self.console, f"uncaught: {error.stack or text}")

    def _on_console(self, message: ConsoleMessage) -> None:
        _keep(self.console, f"{message.type}: {message.text}")

    def _is_the_page(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame is self._page.main_frame


def _resource(request: Request) -> str:
    polled = request.resource_type in ("fetch", "xhr")
    return request.url.partition("?")[0] if polled else request.url


def _keep(entries: list[str], text: str) -> bool:
    """Says whether the list now has the text."""
    text = beginning(text, _LONGEST_ENTRY).encode(errors="replace").decode()
    if len(entries) < MOST_ENTRIES and text not in entries:
        entries.append(text)
    return text in entries
