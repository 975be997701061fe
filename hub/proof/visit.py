"""One fresh page: opened, left to settle, measured and photographed."""

import itertools
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from PIL import Image
from playwright.async_api import Browser, Error, Page, StorageState
from playwright.async_api import TimeoutError as LoadTimeout

from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.proof.checks import DEFAULT_VIEWPORT, Check, PageStep, Rule, Waiver
from hub.proof.errors import Blocked, PastLimit
from hub.proof.pictures import TALLEST, WIDEST
from hub.proof.pixels import MOST_VIEWS, Survey, survey, survey_further
from hub.proof.probe import ANSWER_LIMIT, Navigated, Probe, ScriptFailed
from hub.proof.rules import errors, leaks, loading, resources
from hub.proof.rules.declared import CheckOutcome, contains, judge_check
from hub.proof.rules.finding import Finding
from hub.proof.scene import Scene
from hub.proof.steps import StepFailed, perform, reason_of
from hub.proof.traffic import MOST_ENTRIES, Supplier, Traffic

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
_MOST_UNMEASURED = 300
"""A check that rests on more marks than this is not worth a further look."""
_TOO_LONG = (
    f"The page is longer than the gate's limit of {MOST_VIEWS} screens, and the rest of it could change the answer. "
    "Give it less data for the gate, or open a route that shows a part."
)
_IN_A_FRAME = "The words are in a frame, where the gate cannot tell what is visible. Open the frame's own route."
_TOO_FAULTY = f"The page has more than {MOST_ENTRIES} failed requests or uncaught errors, which is the gate's limit."


@dataclass(frozen=True)
class RunningSite:
    browser: Browser
    url: str
    clock: Clock
    waivers: tuple[Waiver, ...] = ()
    signed_in: StorageState | None = None
    sign_in_moved_on: bool = False
    """Whether the sign-in's steps left the page on which they began."""


@dataclass(frozen=True)
class Errand:
    route: str
    timeout: float
    viewport: str = DEFAULT_VIEWPORT
    steps: tuple[PageStep, ...] = ()
    checks: tuple[Check, ...] = ()
    keeps_state: bool = False


@dataclass
class Sighting:
    """What came of an errand."""

    errand: Errand
    problem: str | None = None
    """Why the page could not be judged, or a step not done."""
    limit: str | None = None
    """The limit that the page is past. It then has no scene, or findings that are not complete."""
    scene: Scene | None = None
    picture: Image.Image | None = None
    findings: list[Finding] = field(default_factory=list)
    outcomes: list[CheckOutcome] = field(default_factory=list)
    arrived: str = ""
    """The address at which the route ended, before any step."""
    landed: str = ""
    console: list[str] = field(default_factory=list)
    suppliers: set[Supplier] = field(default_factory=set)
    state: StorageState | None = None

    @property
    def is_error_page(self) -> bool:
        return any(finding.rule in (Rule.ERROR_PAGE, Rule.OVERLAY, Rule.BLANK) for finding in self.findings)


async def visit(site: RunningSite, errand: Errand) -> Sighting:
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
        raise Blocked("browser", f"Chromium crashed at {errand.route}: {reason}. Run the gate again.") from None
    return sighting


class _Visit:
    def __init__(self, site: RunningSite, errand: Errand, page: Page, probe: Probe) -> None:
        self._site = site
        self._errand = errand
        self._page = page
        self._probe = probe
        self._clock = site.clock
        self._traffic = Traffic(page)
        self._sighting = Sighting(errand, console=self._traffic.console, suppliers=self._traffic.suppliers)
        self._overdue: list[str] = []
        page.on("dialog", lambda dialog: dialog.accept())

    async def run(self) -> Sighting:
        try:
            await self._open()
            await self._look()
        except (TimeoutError, LoadTimeout):
            self._sighting.problem = "The page does not answer: its server or one of its scripts never finishes."
        except PastLimit as error:
            self._sighting = replace(self._sighting, limit=str(error), scene=None, outcomes=[], findings=[])
        except Navigated:
            self._sighting.problem = "The page never stops reloading or redirecting."
        except Error as error:
            if not (self._traffic.crashed or "net::" in error.message or "Download" in error.message):
                raise
            reason = "it crashed its tab" if self._traffic.crashed else reason_of(error).partition(" at http")[0]
            self._sighting.problem = f"The page could not be opened: {reason}."
        self._sighting.landed = self._page.url
        self._sighting.arrived = self._sighting.arrived or self._page.url
        return self._sighting

    async def _open(self) -> None:
        errand = self._errand
        # A development server may build a route when it is first asked for, which is start-up and not waiting.
        limit = (errand.timeout + ANSWER_LIMIT) * 1000
        await self._page.goto(self._site.url.rstrip("/") + errand.route, wait_until="commit", timeout=limit)
        if errand.steps:
            await self._following_navigations(lambda: self._settle(self._clock.monotonic() + errand.timeout, _QUIET))
            self._sighting.arrived = self._page.url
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
        await self._wait_for_data(deadline)
        settled = self._clock.monotonic()
        swept = await self._probe.call("sweep")
        deadline += self._clock.monotonic() - settled
        if swept["scrolled"] and (swept["grew"] or self._traffic.waiting):
            await self._settle(deadline, 0)
        idle_until = self._clock.monotonic() + _PATIENCE
        for attempt in itertools.count():
            was = (await self._probe.call("pulse"))["exact"]
            started = self._clock.monotonic()
            seen = await survey(self._probe)
            await self._judge(seen.scene, swept["grew"])
            rules = {finding.rule for finding in self._sighting.findings}
            is_unmet = bool(rules) or not all(outcome.holds for outcome in self._sighting.outcomes)
            if not is_unmet or rules.difference(_WAITABLE) or self._sighting.problem:
                break
            if attempt < _FREE_SURVEYS:
                spent = self._clock.monotonic() - started
                deadline = deadline + spent
                idle_until = idle_until + spent
            is_loading = Rule.LOADING in rules or self._traffic.waiting
            until = deadline if is_loading else min(deadline, idle_until)
            if attempt == 0:
                # What the survey's own scrolling set off gets a moment to arrive, however slow the machine was.
                until = max(until, self._clock.monotonic() + _LEAST_WAIT)
            if started >= until or not await self._changes(was, until):
                break
            await self._settle(deadline, 0)
            swept = {name: value or swept[name] for name, value in (await self._probe.call("sweep")).items()}
        keys = [key for outcome in self._sighting.outcomes for key in outcome.unmeasured or ()]
        if 0 < len(keys) <= _MOST_UNMEASURED:
            seen = await survey_further(self._probe, seen, keys)
            await self._judge(seen.scene, swept["grew"])
        self._note_limits(seen, swept)
        self._sighting.picture = await self._photograph(seen)

    async def _wait_for_data(self, deadline: float) -> None:
        """A check that expects nothing holds on a page that has not got its data yet."""
        if self._awaited() and any(check.expects_nothing for check in self._errand.checks):
            while self._awaited() and self._clock.monotonic() < deadline:
                await self._clock.sleep(_POLL)
            self._overdue = self._awaited()
            await self._settle(self._clock.monotonic() + _RESTLESS, _QUIET)

    def _awaited(self) -> list[str]:
        def is_waived(url: str) -> bool:
            return any(waiver.covers(self._errand.route, Rule.REQUEST, url) for waiver in self._site.waivers)

        return [url for url in self._traffic.awaited if not is_waived(url)]

    def _note_limits(self, seen: Survey, swept: dict[str, bool]) -> None:
        """Marks what seems to be in order, but only as far as the gate has looked."""
        sighting = self._sighting
        # Content that is made on scrolling is unknown where the gate did not go. A list that drops rows always is.
        is_partial = swept["skipped"] and (swept["removed"] or (swept["added"] and not seen.is_complete))
        for index, (check, outcome) in enumerate(zip(self._errand.checks, sighting.outcomes, strict=True)):
            if outcome.unmeasured is not None or (is_partial and check.has_upper_bound):
                sighting.outcomes[index] = replace(outcome, limit=_TOO_LONG)
            elif self._overdue and check.expects_nothing:
                limit = (
                    f"The request for {urlsplit(self._overdue[0]).path[:200]} was still open at the `timeout` of "
                    f"{format_duration(self._errand.timeout)}. Raise that, or waive `request` if it is a long poll."
                )
                sighting.outcomes[index] = replace(outcome, limit=limit)
        if self._traffic.overflowed:
            sighting.limit = _TOO_FAULTY
        elif not swept["grew"] and any(mark.state == "pending" for mark in seen.scene.estimated):
            sighting.limit = _TOO_LONG

    async def _settle(self, deadline: float, least: float) -> None:
        """Waits on the page's own timers, so that on a busy machine those that it set earlier still fire first."""
        loaded = min(deadline, self._clock.monotonic() + _SLOW_REQUEST)
        while not await self._probe.call("isLoaded") and self._clock.monotonic() < loaded:
            await self._clock.sleep(0.03)
        start = self._clock.monotonic()
        await self._probe.call("sleep", max(0, least - _QUIET) * 1000)
        shape = (await self._probe.call("pulse"))["shape"]
        calm = 0
        while True:
            await self._probe.call("sleep", _POLL * 1000)
            pulse = await self._probe.call("pulse")
            now = self._clock.monotonic()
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

    async def _outcome(self, check: Check, scene: Scene) -> CheckOutcome:
        try:
            matched = await self._probe.pick(check.selector) if check.selector else []
        except Error as error:
            if "selector" not in error.message.lower():
                raise
            raise Blocked(check.title, f"`{check.selector}` is not a selector: {reason_of(error)}") from None
        outcome = judge_check(check, scene, matched)
        if outcome.holds and check.absent and not check.selector and await self._is_in_a_frame(check.absent):
            return replace(outcome, limit=_IN_A_FRAME)
        return outcome

    async def _is_in_a_frame(self, words: str) -> bool:
        for frame in self._page.main_frame.child_frames:
            # A frame may go away at any moment, or never get a document.
            with suppress(Error, TimeoutError):
                async with self._clock.timeout(_PATIENCE):
                    is_shown = await (await frame.frame_element()).is_visible()
                    if is_shown and contains(" ".join(await frame.locator("body").all_inner_texts()), words):
                        return True
        return False

    async def _photograph(self, seen: Survey) -> Image.Image:
        view = seen.first_view or await self._probe.screenshot()
        width = min(seen.scene.width, max(WIDEST, view.width))
        height = min(seen.scene.height, TALLEST)
        if (width, height) == view.size:
            return view
        whole = Image.new("RGB", (width, height))
        for top in range(0, height, _BAND):
            whole.paste(await self._probe.screenshot((0, top, width, min(_BAND, height - top))), (0, top))
        return whole


def unwaived(findings: Sequence[Finding], route: str, waivers: Sequence[Waiver]) -> list[Finding]:
    return [each for each in findings if not any(waiver.covers(route, each.rule, each.detail) for waiver in waivers)]
