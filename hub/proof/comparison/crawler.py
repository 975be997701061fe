"""Visits pages and tries controls in one running app, a few at a time, until a deadline."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace

from playwright.async_api import Response

from hub.proof.checks import Rule
from hub.proof.comparison.observations import ControlPath, ControlTrial, PageView, PageVisit, Reach, TrialMode
from hub.proof.comparison.request_guard import OutsideFiles, closed_proxy
from hub.proof.comparison.session import AppSession
from hub.proof.comparison.tab import PAGE_FAILURES
from hub.proof.comparison.tab_pool import TabPool
from hub.proof.comparison.trials import TrialRunner
from hub.proof.comparison.visits import visit_page

_MAX_OPEN_TABS = 3
"""Each one adds about 150 MB."""
_CONTROLS_PER_TASK = 3
_PASSING_FAULTS = (Rule.EXCEPTION, Rule.REQUEST, Rule.ERROR_PAGE, Rule.OVERLAY)
"""A development server may cause these once, while it builds a page."""


class Crawler:
    """The crawler does what it is asked to in one app. What it does not get to is missing from its answers."""

    def __init__(self, session: AppSession, files: OutsideFiles) -> None:
        self._session = session
        self._files = files
        self._clock = session.app.clock
        self._lasting_faults: set[tuple[Rule, str]] = set()
        self._stack = ExitStack()
        self._visit_tabs = TabPool(session)
        self._trial_tabs = TabPool(session, self._stack.enter_context(closed_proxy(session.app)))
        self._trials = TrialRunner(session, self._trial_tabs, files)

    async def aclose(self) -> None:
        with self._stack:
            await self._visit_tabs.aclose()
            await self._trial_tabs.aclose()

    async def visit(
        self, routes: Iterable[str], with_pictures: bool, deadline: float = math.inf
    ) -> dict[str, PageVisit]:
        wanted = list(routes)
        waiting = iter(wanted)
        visits = {}

        async def work() -> None:
            while self._clock.monotonic() < deadline and (route := next(waiting, None)):
                with suppress(*PAGE_FAILURES):
                    visits[route] = await self._visit_until_sure(route, with_pictures)

        await _side_by_side(work, _MAX_OPEN_TABS)
        await self._revisit_signed_in(visits, with_pictures)
        return {route: visits[route] for route in wanted if route in visits}

    async def statuses(self, start: str, routes: Iterable[str], deadline: float) -> dict[str, int]:
        """Asks for each route from the page at `start`, and opens none of them."""
        statuses = {}
        with suppress(*PAGE_FAILURES):
            async with self._visit_tabs.tab() as tab:
                if not tab.is_in_app:
                    await tab.open(start)
                for route in routes:
                    if self._clock.monotonic() < deadline:
                        statuses[route] = await tab.call("statusOf", route)
        return statuses

    async def try_controls(
        self,
        paths: Iterable[ControlPath],
        visits: Mapping[str, PageVisit],
        mode: TrialMode,
        deadline: float = math.inf,
    ) -> dict[ControlPath, ControlTrial | None]:
        """Tries each control. Those whose writes reach the app go one at a time, in order."""
        wanted = list(paths)
        waiting = iter(_tasks_by_page(wanted, mode))
        trials: dict[ControlPath, ControlTrial | None] = {}
        known_reads = {file for visit in visits.values() for file in visit.files}

        async def work() -> None:
            for path in itertools.chain.from_iterable(waiting):
                if self._clock.monotonic() < deadline:
                    trials[path] = await self._trials.run(path, visits[path.route], mode, known_reads)

        await self._visit_tabs.aclose()
        await _side_by_side(work, _MAX_OPEN_TABS)
        return {path: trials[path] for path in wanted if path in trials}

    async def _revisit_signed_in(self, visits: dict[str, PageVisit], with_pictures: bool) -> None:
        """Opens again the pages that asked to sign in. They go one at a time, as one of them may be what signs out."""
        session = self._session
        is_signed_out = True
        asking = [route for route, visit in visits.items() if visit.asks_to_sign_in and session.app.signed_in]
        for route in asking:
            if not is_signed_out or await session.renew(session.app):
                with suppress(*PAGE_FAILURES):
                    visits[route] = await self._visit(route, with_pictures)
            is_signed_out = visits[route].asks_to_sign_in
        if asking and is_signed_out:
            await session.renew(session.app, is_required=True)

    async def _visit_until_sure(self, route: str, with_pictures: bool) -> PageVisit:
        """Opens the page once more if it has a fault that may pass, unless another page has had it twice."""
        visit = await self._visit(route, with_pictures)
        faults = {(each.rule, each.subject) for each in visit.findings if each.rule in _PASSING_FAULTS}
        is_cut_short = visit.is_sound and PageView.PHONE not in visit.layouts
        if visit.fault or is_cut_short or faults - self._lasting_faults:
            visit = await self._visit(route, with_pictures)
            self._lasting_faults |= faults & {(each.rule, each.subject) for each in visit.findings}
        return visit

    async def _visit(self, route: str, with_pictures: bool) -> PageVisit:
        app = self._session.app
        outside: list[Response] = []

        def note(response: Response) -> None:
            if response.url.startswith("http") and not app.owns(response.url):
                outside.append(response)

        async with self._visit_tabs.tab() as tab:
            tab.page.on("response", note)
            visit = await visit_page(tab, route, with_pictures)
            tab.page.remove_listener("response", note)
            if tab.page.is_closed():
                return visit
            visit.uses_other_hosts = bool(outside)
            # Only the last document's files can still be read.
            await self._files.keep(outside[::-1], tab)
            if names := self._files.class_names:
                visit.styling = tuple(
                    replace(one, unknown_classes=one.unknown_classes - names) for one in visit.styling
                )
            cookies = {cookie["name"] for cookie in await tab.page.context.cookies()}
        if app.signed_in and not cookies.issuperset(cookie["name"] for cookie in app.signed_in["cookies"]):
            await self._session.renew(app)
        return visit


def _tasks_by_page(paths: list[ControlPath], mode: TrialMode) -> list[list[ControlPath]]:
    """Groups the controls of one page, since a tab can often try the next without loading the page anew."""
    if not mode.is_quick:
        return [paths] if mode.reach is Reach.WRITES else [[path] for path in paths]
    tasks: list[list[ControlPath]] = []
    for path in paths:
        same_page = (task for task in tasks if (task[0].route, task[0].view) == (path.route, path.view))
        if task := next((task for task in same_page if len(task) < _CONTROLS_PER_TASK), None):
            task.append(path)
        else:
            tasks.append([path])
    return tasks


async def _side_by_side(work: Callable[[], Awaitable[None]], count: int) -> None:
    tasks = [asyncio.ensure_future(work()) for _ in range(count)]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
