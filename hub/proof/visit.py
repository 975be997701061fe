"""One fresh page: opened, left to settle, measured and photographed."""

import itertools
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from PIL import Image
from playwright.async_api import Browser, Error, Page, StorageState
from playwright.async_api import TimeoutError as LoadTimeout

from hub.core.clock import Clock
from hub.proof.checks import DEFAULT_VIEWPORT, Check, Rule, Step, Waiver
from hub.proof.errors import Blocked
from hub.proof.pictures import TALLEST, WIDEST
from hub.proof.pixels import Survey, survey
from hub.proof.probe import ANSWER_LIMIT, Navigated, Probe, ScriptFailed
from hub.proof.rules import errors, leaks, loading, resources
from hub.proof.rules.declared import Outcome, judge_check
from hub.proof.rules.finding import Finding
from hub.proof.scene import Scene
from hub.proof.steps import StepFailed, perform, reason_of
from hub.proof.traffic import Traffic

_LEAST_WAIT = 1.05
_QUIET = 0.3
_POLL = 0.15
_RESTLESS = 3
"""Seconds after which a page that keeps changing is judged as it is."""
_SLOW_REQUEST = 10
_PATIENCE = 5
"""Seconds that an idle page, with no sign of loading, gets to meet a check after all."""
_FREE_SURVEYS = 2
"""Measuring is not waiting. Only a page that keeps changing, and failing, pays for it with its time."""
_MOST_NAVIGATIONS = 8
_BAND = 8000
_WAITABLE = (Rule.BLANK, Rule.LOADING)


@dataclass(frozen=True)
class Site:
    browser: Browser
    url: str
    clock: Clock
    waivers: tuple[Waiver, ...] = ()
    signed_in: StorageState | None = None


@dataclass(frozen=True)
class Errand:
    route: str
    timeout: float
    viewport: str = DEFAULT_VIEWPORT
    steps: tuple[Step, ...] = ()
    checks: tuple[Check, ...] = ()
    keeps_state: bool = False


@dataclass
class Sighting:
    """What came of an errand."""

    errand: Errand
    problem: str | None = None
    """Why the page could not be judged, or a step not done."""
    scene: Scene | None = None
    picture: Image.Image | None = None
    findings: list[Finding] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    landed: str = ""
    console: list[str] = field(default_factory=list)
    origins: set[str] = field(default_factory=set)
    state: StorageState | None = None


async def visit(site: Site, errand: Errand) -> Sighting:
    """Raises Blocked if the browser itself gives out."""
    width, height = map(int, errand.viewport.split("x"))
    try:
        async with site.clock.timeout(ANSWER_LIMIT * 2):
            context = await site.browser.new_context(
                viewport={"width": width, "height": height},
                storage_state=site.signed_in,
                accept_downloads=False,
                ignore_https_errors=urlsplit(site.url).hostname in resources.LOCAL_HOSTS,
            )
            page = await context.new_page()
            probe = Probe(page, await context.new_cdp_session(page), site.clock)
        sighting = await _Visit(site, errand, page, probe).run()
        async with site.clock.timeout(ANSWER_LIMIT):
            if errand.keeps_state and not sighting.problem:
                sighting.state = await context.storage_state(indexed_db=True)
            await context.close()
    except (Error, TimeoutError, ScriptFailed) as error:
        reason = str(error).partition("\n")[0] or "it stopped answering"
        raise Blocked("browser", f"Chromium gave out at {errand.route}: {reason}. Run the gate again.") from None
    return sighting


class _Visit:
    def __init__(self, site: Site, errand: Errand, page: Page, probe: Probe) -> None:
        self._site, self._errand, self._page, self._probe = site, errand, page, probe
        self._clock = site.clock
        self._traffic = Traffic(page)
        self._sighting = Sighting(errand, console=self._traffic.console, origins=self._traffic.origins)
        page.on("dialog", lambda dialog: dialog.accept())

    async def run(self) -> Sighting:
        try:
            await self._open()
            await self._look()
        except (TimeoutError, LoadTimeout):
            self._sighting.problem = "The page does not answer: its server or one of its scripts never finishes."
        except Navigated:
            self._sighting.problem = "The page never stops reloading or redirecting."
        except Error as error:
            if not (self._traffic.crashed or "net::" in error.message or "Download" in error.message):
                raise
            reason = "it crashed its tab" if self._traffic.crashed else reason_of(error).partition(" at http")[0]
            self._sighting.problem = f"The page could not be opened: {reason}."
        self._sighting.landed = self._page.url
        return self._sighting

    async def _open(self) -> None:
        errand = self._errand
        # A development server may build a route when it is first asked for, which is start-up and not waiting.
        limit = (errand.timeout + ANSWER_LIMIT) * 1000
        await self._page.goto(self._site.url.rstrip("/") + errand.route, wait_until="commit", timeout=limit)
        if errand.steps:
            await self._following_navigations(lambda: self._settle(self._clock.monotonic() + errand.timeout, _QUIET))
            self._traffic.prompted = True
            try:
                await perform(errand.steps, self._page, errand.timeout, self._clock)
            except StepFailed as error:
                self._sighting.problem = str(error)

    async def _look(self) -> None:
        deadline = self._clock.monotonic() + self._errand.timeout
        await self._following_navigations(lambda: self._judge_when_ready(deadline))

    async def _following_navigations(self, work: Callable[[], Awaitable[None]]) -> None:
        for _ in range(_MOST_NAVIGATIONS):
            with suppress(Navigated):
                return await work()
        raise Navigated

    async def _judge_when_ready(self, deadline: float) -> None:
        await self._settle(deadline, _LEAST_WAIT)
        settled = self._clock.monotonic()
        swept = await self._probe.call("sweep")
        deadline += self._clock.monotonic() - settled
        if swept["scrolled"] and (swept["grew"] or self._traffic.waiting):
            await self._settle(deadline, 0)
        idle_until = self._clock.monotonic() + _PATIENCE
        for attempt in itertools.count():
            was = (await self._probe.call("pulse"))["exact"]
            started, seen = self._clock.monotonic(), await survey(self._probe)
            await self._judge(seen.scene, swept["grew"])
            rules = {finding.rule for finding in self._sighting.findings}
            is_unmet = bool(rules) or not all(outcome.holds for outcome in self._sighting.outcomes)
            if not is_unmet or rules.difference(_WAITABLE) or self._sighting.problem:
                break
            if attempt < _FREE_SURVEYS:
                spent = self._clock.monotonic() - started
                deadline, idle_until = deadline + spent, idle_until + spent
            is_loading = Rule.LOADING in rules or self._traffic.waiting
            until = deadline if is_loading else min(deadline, idle_until)
            if attempt == 0:
                # What the survey's own scrolling set off gets a moment to arrive, however slow the machine was.
                until = max(until, self._clock.monotonic() + _LEAST_WAIT)
            if started >= until or not await self._changes(was, until):
                break
            await self._settle(deadline, 0)
            swept["grew"] |= (await self._probe.call("sweep"))["grew"]
        self._sighting.picture = await self._photograph(seen)

    async def _settle(self, deadline: float, least: float) -> None:
        """Waits on the page's own timers, so that on a busy machine those that it set earlier still fire first."""
        loaded = min(deadline, self._clock.monotonic() + _SLOW_REQUEST)
        while not await self._probe.call("isLoaded") and self._clock.monotonic() < loaded:
            await self._clock.sleep(0.03)
        start = self._clock.monotonic()
        await self._probe.call("sleep", max(0, least - _QUIET) * 1000)
        shape, calm = (await self._probe.call("pulse"))["shape"], 0
        while True:
            await self._probe.call("sleep", _POLL * 1000)
            pulse, now = await self._probe.call("pulse"), self._clock.monotonic()
            calm = 0 if pulse["shape"] != shape or pulse["busy"] or self._traffic.waiting else calm + 1
            shape = pulse["shape"]
            limit = min(deadline, start + (_SLOW_REQUEST if self._traffic.waiting else _RESTLESS))
            if calm >= math.ceil(_QUIET / _POLL) or now >= max(limit, start + least):
                return

    async def _changes(self, was: int, until: float) -> bool:
        while (await self._probe.call("pulse"))["exact"] == was:
            if self._clock.monotonic() >= until:
                return False
            await self._clock.sleep(2 * _POLL)
        return True

    async def _judge(self, scene: Scene, grew: bool) -> None:
        self._sighting.scene = scene
        self._sighting.outcomes = [await self._outcome(check, scene) for check in self._errand.checks]
        findings = [
            *errors.find_error_page(scene, self._traffic.status),
            *resources.find_exceptions(self._traffic.exceptions),
            *resources.find_broken_images(scene),
            *resources.find_failed_requests(self._traffic.failures.values(), scene),
            *loading.find_blank(scene),
            *loading.find_loading(scene, grew),
        ]
        if suspects := leaks.suspects(scene):
            async with self._clock.timeout(ANSWER_LIMIT):
                findings += leaks.find_leaks(scene, suspects, await self._traffic.sources())
        self._sighting.findings = unwaived(findings, self._errand.route, self._site.waivers)

    async def _outcome(self, check: Check, scene: Scene) -> Outcome:
        try:
            matched = await self._probe.pick(check.selector) if check.selector else []
        except Error as error:
            if "selector" not in error.message.lower():
                raise
            raise Blocked(check.title, f"`{check.selector}` is not a selector: {reason_of(error)}") from None
        return judge_check(check, scene, matched)

    async def _photograph(self, seen: Survey) -> Image.Image:
        view = seen.first_view or await self._probe.screenshot()
        width, height = min(seen.scene.width, max(WIDEST, view.width)), min(seen.scene.height, TALLEST)
        if (width, height) == view.size:
            return view
        whole = Image.new("RGB", (width, height))
        for top in range(0, height, _BAND):
            whole.paste(await self._probe.screenshot((0, top, width, min(_BAND, height - top))), (0, top))
        return whole


def unwaived(findings: Sequence[Finding], route: str, waivers: Sequence[Waiver]) -> list[Finding]:
    return [each for each in findings if not any(waiver.covers(route, each.rule, each.detail) for waiver in waivers)]
