"""Looks at one page at a desktop's width, at a phone's width and in the dark scheme."""

from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import Error
from playwright.async_api import TimeoutError as LoadTimeout
from pydantic import TypeAdapter

from hub.proof.checks import Rule
from hub.proof.comparison.links import path_and_query
from hub.proof.comparison.observations import PageLayout, PageLink, PageView, PageVisit, StyledElement
from hub.proof.comparison.tab import PAGE_FAILURES, WINDOWS, Tab
from hub.proof.errors import LimitExceeded
from hub.proof.pictures import MAX_WIDTH
from hub.proof.probe import PageNavigated, ScriptFailed
from hub.proof.rules import sign_in

_FIRST_QUIET_PERIOD = 0.7
_CLOCK_TICK = 1.1
_MAX_LOADING_TIME = 10
_SWEEP_STEPS = 6
_PICTURE_HEIGHT = 2560
_NEEDED_TYPES = ("script", "stylesheet", "fetch", "xhr")
_STYLING = TypeAdapter(tuple[StyledElement, ...])
_LINKS = TypeAdapter(tuple[PageLink, ...])


async def visit_page(tab: Tab, route: str, with_pictures: bool) -> PageVisit:
    visitor = _Visitor(tab, PageVisit(route), with_pictures)
    visit = visitor.visit
    try:
        await visitor.look_at_desktop()
    except (TimeoutError, LoadTimeout):
        visit.problem = "The page does not answer."
    except PageNavigated:
        visit.problem = "The page never stops reloading or redirecting."
    except PAGE_FAILURES as error:
        visit.is_past_limit = isinstance(error, LimitExceeded | ScriptFailed)
        is_a_page = not isinstance(error, LimitExceeded) and tab.app.owns(tab.traffic.document_url)
        if is_a_page and tab.traffic.status >= 400:
            visit.problem = f"The server answered {tab.traffic.status}."
        elif is_a_page and isinstance(error, Error) and "net::" in error.message and "ABORTED" not in error.message:
            visit.problem = "The page could not be opened."
    else:
        with suppress(*PAGE_FAILURES):
            visit.status = tab.traffic.status
            if visit.is_sound:
                await visitor.look_at_phone()
                await visitor.look_in_the_dark()
            return visit
    visit.status = tab.traffic.status
    # Its page may hang.
    await tab.close()
    return visit


class _Visitor:
    def __init__(self, tab: Tab, visit: PageVisit, with_pictures: bool) -> None:
        self.visit = visit
        self._tab = tab
        self._with_pictures = with_pictures
        self._clock = tab.app.clock
        self._was_reloaded = False
        self._light_paint = 0

    async def look_at_desktop(self) -> None:
        tab = self._tab
        visit = self.visit
        await tab.show_as(PageView.DESKTOP)
        content_type = await tab.open(visit.route)
        if "html" not in content_type and tab.traffic.status < 400:
            return
        await tab.settle(_FIRST_QUIET_PERIOD)
        if not tab.is_in_app:
            return
        loaded = self._clock.monotonic()
        content = (await tab.call("pulse"))["exact"]
        await self._judge_when_loaded()
        assert visit.snapshot
        visit.final_route = tab.route
        if sign_in.normalized_path(tab.route) != sign_in.normalized_path(visit.route):
            visit.asks_to_sign_in = sign_in.is_sign_in_destination(visit.snapshot, tab.page.url)
        elif tab.app.signed_in and not sign_in.is_account_address(tab.page.url):
            visit.asks_to_sign_in = sign_in.is_sign_in_form(visit.snapshot)
        visit.styling = _STYLING.validate_python(await tab.call("styling"))
        visit.links = _LINKS.validate_python(await tab.call("links"))
        visit.files = tuple(map(path_and_query, tab.traffic.source_urls))
        failures = [each for each in tab.traffic.failures.values() if not tab.app.owns(each.url)]
        visit.missing_hosts = frozenset(urlsplit(each.url).netloc for each in failures if each.kind in _NEEDED_TYPES)
        self._light_paint = await tab.call("paint")
        first = await self._look(PageView.DESKTOP)
        if visit.is_sound and any(control.use != "link" for control in first.controls):
            await self._clock.sleep(max(0, loaded + _CLOCK_TICK - self._clock.monotonic()))
            if (await tab.call("pulse"))["exact"] != content:
                await self._note_restless(first)

    async def look_at_phone(self) -> None:
        tab = self._tab
        await tab.show_as(PageView.PHONE)
        await tab.settle()
        if await tab.call("overflow"):
            # A phone never sees the page at another width first, and a script may not follow the window.
            await self._reload()
        await self._look(PageView.PHONE)

    async def look_in_the_dark(self) -> None:
        tab = self._tab
        may_follow_the_scheme = await tab.reads_the_scheme()
        if not (may_follow_the_scheme or await tab.call("mayHaveDarkStyles")):
            return
        await tab.show_as(PageView.DARK)
        if may_follow_the_scheme or self._was_reloaded:
            # Some scripts read the scheme, or the window's width, only while the page loads.
            await self._reload()
        else:
            await tab.settle()
        if await tab.call("paint") != self._light_paint:
            await self._look(PageView.DARK)

    async def _reload(self) -> None:
        self._was_reloaded = True
        await self._tab.open(self.visit.route)
        await self._tab.settle(_FIRST_QUIET_PERIOD)

    async def _judge_when_loaded(self) -> None:
        tab = self._tab
        deadline = self._clock.monotonic() + min(tab.timeout, _MAX_LOADING_TIME)
        scroll = await tab.call("sweep", _SWEEP_STEPS)
        if scroll["scrolled"]:
            await tab.settle(0.1)
        while True:
            snapshot = await tab.snapshot()
            findings = await tab.content_faults(snapshot, scroll["grew"])
            is_loading = tab.traffic.status < 400 and any(each.rule in (Rule.BLANK, Rule.LOADING) for each in findings)
            if not is_loading or self._clock.monotonic() >= deadline:
                break
            await tab.settle(1)
        self.visit.snapshot = snapshot
        self.visit.findings = [*findings, *tab.request_faults(snapshot)]

    async def _look(self, view: PageView) -> PageLayout:
        layout = await self._tab.layout(scrolls=True)
        if self._with_pictures:
            size = (min(layout.width + layout.overflow, MAX_WIDTH), min(layout.height, _PICTURE_HEIGHT))
            self.visit.pictures[view] = await self._tab.picture(None if size == WINDOWS[view] else size)
        self.visit.layouts[view] = layout
        return layout

    async def _note_restless(self, first: PageLayout) -> None:
        """Notes what changes by itself, so that no control gets the credit for it."""
        await self._tab.call("sleep", _CLOCK_TICK * 1000)
        later = await self._tab.layout(scrolls=False)
        before, after = ({(each.key, each.label, each.is_present) for each in one.pieces} for one in (first, later))
        self.visit.restless = frozenset(key for key, _, _ in before ^ after)
