"""A browser tab for the comparison. It reads styles and boxes, which costs far less than measuring by pixels."""

import asyncio
import io
import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from PIL import Image
from playwright.async_api import Dialog, Error, Page, ProxySettings
from pydantic import TypeAdapter

from hub.proof.comparison.observations import Control, PageLayout, PageView
from hub.proof.covering import picture_of
from hub.proof.errors import LimitExceeded
from hub.proof.page_inspection import RunningApp
from hub.proof.probe import RESPONSE_TIMEOUT, PageNavigated, Probe, ScriptFailed
from hub.proof.rules import errors, leaks, loading, resources
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import PageSnapshot
from hub.proof.traffic import TrafficLog

WINDOWS = {PageView.DESKTOP: (1280, 720), PageView.DARK: (1280, 720), PageView.PHONE: (390, 844)}
PAGE_FAILURES = (Error, TimeoutError, PageNavigated, ScriptFailed, LimitExceeded)
"""What a page may cause while it is looked at."""

QUIET_PERIOD = 0.25
_SETTLE_TIMEOUT = 2.5
_SLOW_REQUEST = 10
_MAX_NAVIGATIONS = 6
_CONTROLS = TypeAdapter(tuple[Control, ...])
_LAYOUT = TypeAdapter(PageLayout)
_ANSWER = "Quokka"
_RESET_STORAGE = """if (window === top) {
  localStorage.clear();
  sessionStorage.clear();
  for (const { name, value } of (%s)[location.origin] ?? []) localStorage.setItem(name, value);
}"""
_NOTE_SCHEME_QUERIES = """{
  const original = matchMedia;
  window.matchMedia = (query) => {
    if (/color-scheme/.test(query)) window[Symbol.for("reads the scheme")] = true;
    return original(query);
  };
}"""
_NO_PRINTING = 'window.print = () => alert("")'
"""The real dialog may block a browser that has no window."""
_READS_SCHEME = 'Boolean(window[Symbol.for("reads the scheme")])'


class Tab:
    """A tab is one page in a browser context of its own. Each route that it opens starts as the sign-in left it."""

    def __init__(self, app: RunningApp, page: Page, probe: Probe, timeout: float) -> None:
        self.app = app
        self.page = page
        self.traffic = TrafficLog(page)
        self.timeout = timeout
        self.view = PageView.DESKTOP
        self.has_opened_something = False
        """Whether the page opened a window, a download or one of the browser's own dialogs."""
        self._probe = probe
        self._is_used = False
        self._long_polls: set[str] = set()
        """The addresses whose answers were waited for in vain."""
        page.on("dialog", self._accept)
        page.on("download", self._note_opening)
        page.on("filechooser", self._note_opening)
        page.on("popup", self._close_popup)

    @classmethod
    async def create(cls, app: RunningApp, timeout: float, proxy: ProxySettings | None) -> "Tab":
        width, height = WINDOWS[PageView.DESKTOP]
        async with app.clock.timeout(RESPONSE_TIMEOUT):
            context = await app.browser.new_context(
                viewport={"width": width, "height": height},
                storage_state=app.signed_in,
                accept_downloads=False,
                ignore_https_errors=True,
                reduced_motion="reduce",
                service_workers="block",
                proxy=proxy,
            )
            page = await context.new_page()
            await page.add_init_script(_NOTE_SCHEME_QUERIES)
            await page.add_init_script(_NO_PRINTING)
            return cls(app, page, Probe(page, await context.new_cdp_session(page), app.clock), timeout)

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            async with self.app.clock.timeout(RESPONSE_TIMEOUT):
                await self.page.context.close()

    @property
    def can_be_reused(self) -> bool:
        """Only a new tab can be given a sign-in that is kept in IndexedDB."""
        origins = self.app.signed_in["origins"] if self.app.signed_in else []
        return not (self.page.is_closed() or any(dict(origin).get("indexedDB") for origin in origins))

    @property
    def route(self) -> str:
        parts = urlsplit(self.page.url)
        query = f"?{parts.query}" if parts.query else ""
        fragment = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!/")) else ""
        return parts.path + query + fragment

    @property
    def is_in_app(self) -> bool:
        return self.app.owns(self.page.url)

    async def open(self, route: str) -> str:
        """Goes to the route, and returns the type of its content."""
        url = self.app.url.rstrip("/") + route
        if "#" in route:
            # The browser would only scroll, and not load the page anew.
            await self.page.goto("about:blank")
        stored = await self._reset_state() if self._is_used else {}
        # The old page may store something as it goes, so the new one is cleaned just before its own scripts run.
        async with self._probe.on_new_document(_RESET_STORAGE % json.dumps(stored) if self._is_used else ""):
            self._is_used = True
            self.traffic.begin_anew()
            # The old page may throw as it goes.
            self.page.once("framenavigated", lambda _: self.traffic.exceptions.clear())
            limit = (self.timeout + RESPONSE_TIMEOUT) * 1000
            response = await self.page.goto(url, wait_until="commit", timeout=limit)
        return response.headers.get("content-type", "") if response else ""

    async def show_as(self, view: PageView) -> None:
        """Gives the window the view's size and colour scheme. It does not load the page anew."""
        width, height = WINDOWS[view]
        async with self.app.clock.timeout(RESPONSE_TIMEOUT):
            if WINDOWS[view] != WINDOWS[self.view]:
                await self.page.set_viewport_size({"width": width, "height": height})
            if (view is PageView.DARK) != (self.view is PageView.DARK):
                await self.page.emulate_media(color_scheme="dark" if view is PageView.DARK else "light")
        self.view = view

    async def reads_the_scheme(self) -> bool:
        """Returns whether one of the page's scripts has asked for the colour scheme."""
        async with self.app.clock.timeout(RESPONSE_TIMEOUT):
            return bool(await self.page.evaluate(_READS_SCHEME))

    async def call(self, function: str, *arguments: object) -> Any:
        """Calls one of the gate's scripts. If the page goes to another document, it calls it there."""
        for _ in range(_MAX_NAVIGATIONS):
            with suppress(PageNavigated):
                return await self._probe.call(function, *arguments)
        raise PageNavigated

    async def settle(self, quiet: float = QUIET_PERIOD) -> None:
        """Waits until the page has been still for `quiet` seconds, with no request open."""
        clock = self.app.clock
        deadline = clock.monotonic() + _SLOW_REQUEST
        limit = max(quiet, min(_SETTLE_TIMEOUT, 6 * quiet))
        messages_count_until = clock.monotonic() + limit
        traffic = self.traffic
        open_at_first = traffic.open_addresses
        while clock.monotonic() < deadline:
            if traffic.open_addresses - self._long_polls or not await self.call("isLoaded"):
                await clock.sleep(0.1)
                continue
            finished = traffic.finished
            messages = traffic.messages
            await self.call("calm", quiet * 1000, limit * 1000)
            is_receiving = messages != traffic.messages and clock.monotonic() < messages_count_until
            if not (is_receiving or traffic.open_addresses - self._long_polls or finished != traffic.finished):
                return
        if await self.call("isLoaded"):
            self._long_polls |= traffic.open_addresses & open_at_first

    async def layout(self, scrolls: bool) -> PageLayout:
        return _LAYOUT.validate_python(await self.call("layout", scrolls))

    async def controls(self) -> tuple[Control, ...]:
        return _CONTROLS.validate_python(await self.call("controls"))

    async def snapshot(self) -> PageSnapshot:
        return PageSnapshot.read(await self.call("estimate"))

    def request_faults(self, snapshot: PageSnapshot) -> list[Finding]:
        """Returns the uncaught errors, and the requests to the app's own servers that failed."""
        failures = [each for each in self.traffic.failures.values() if self.app.owns(each.url)]
        return [
            *resources.find_exceptions(self.traffic.exceptions),
            *resources.find_failed_requests(failures, snapshot),
        ]

    async def content_faults(self, snapshot: PageSnapshot, grew: bool = False) -> list[Finding]:
        """Returns what the rules for every route find in the page's content."""
        findings = [
            *errors.find_error_page(snapshot, self.traffic.status),
            *resources.find_broken_images(snapshot),
            *loading.find_blank(snapshot),
            *loading.find_loading(snapshot, grew),
        ]
        if candidates := leaks.find_candidates(snapshot):
            async with self.app.clock.timeout(RESPONSE_TIMEOUT):
                findings += leaks.find_leaks(snapshot, candidates, await self.traffic.sources())
        outside = [each for each in self.traffic.failures.values() if not self.app.owns(each.url)]
        return resources.without_requests(findings, outside)

    async def picture(self, size: tuple[int, int] | None = None) -> bytes:
        """Returns a JPEG of the window, or of that much of the page, with its secrets painted over."""
        return await asyncio.to_thread(_as_jpeg, await picture_of(self._probe, size))

    async def _reset_state(self) -> dict[str, object]:
        """Restores the cookies, and drops databases. Returns what local storage is to hold, by origin."""
        state: Any = self.app.signed_in or {"cookies": [], "origins": []}
        async with self.app.clock.timeout(RESPONSE_TIMEOUT):
            await self.page.context.clear_cookies()
            await self.page.context.add_cookies(state["cookies"])
        if self.can_be_reused:
            await self._probe.drop_databases(self.app.url)
        return {origin["origin"]: origin["localStorage"] for origin in state["origins"]}

    def _note_opening(self, _: object) -> None:
        self.has_opened_something = True

    async def _accept(self, dialog: Dialog) -> None:
        self.has_opened_something |= dialog.type in ("alert", "prompt")
        with suppress(Error):
            await dialog.accept(_ANSWER)

    async def _close_popup(self, popup: Page) -> None:
        self.has_opened_something = True
        with suppress(Error):
            await popup.close()


def _as_jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
