"""Answers questions about the base commit's app. It starts that app only for what was not seen before."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing
from enum import StrEnum
from typing import TypeVar

from playwright.async_api import Browser

from hub.proof.app_inspection import inspect_pages, running_app
from hub.proof.base_page import BasePage
from hub.proof.comparison.crawler import Crawler
from hub.proof.comparison.data_files import DataFiles
from hub.proof.comparison.isolated_app import first_reach, serving_in_isolation
from hub.proof.comparison.observations import ControlPath, ControlTrial, PageVisit, Reach, TrialMode
from hub.proof.comparison.request_guard import OutsideFiles
from hub.proof.comparison.session import AppSession
from hub.proof.comparison.store import SeenStore, base_name
from hub.proof.destination import DestinationRules
from hub.proof.errors import GateStopped
from hub.proof.page_inspection import PageObservation, PageSpec
from hub.proof.run import GateRun
from hub.proof.servers import RunContext, run_context, serving

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")
_TIME_FACTOR = 3
"""The base is asked only about what the work had time for, so its own deadline is just for one that hangs."""
_LEAST_TIME = 15
"""Seconds. The listed pages are compared even if `compare_time` is zero."""


class BaseLook(StrEnum):
    """The base is looked at a second time only where the work seems to differ. Only that look takes pictures."""

    FIRST = "first"
    SECOND = "second"


_MAX_AGES = {BaseLook.FIRST: 12 * 3600, BaseLook.SECOND: 15 * 60}
"""Seconds for which a look is kept. A finding needs a recent one, as a page may depend on the time of day."""


class BaseApp:
    """This is the base commit's app. An answer lacks whatever could not be seen."""

    def __init__(
        self, gate_run: GateRun, browser: Browser, notes: list[str], files: OutsideFiles, can_isolate: bool
    ) -> None:
        assert gate_run.base
        self.failure: GateStopped | None = None
        """Why the app did not start, if it had to and did not."""
        self._gate_run = gate_run
        self._shell = gate_run.base
        self._proof = gate_run.proof
        self._browser = browser
        self._notes = notes
        self._files = files
        self._can_isolate = can_isolate
        self._store: SeenStore | None = None
        self._context: RunContext | None = None
        self._data = DataFiles(gate_run.base.folder)
        self._session: AppSession | None = None
        self._crawler: Crawler | None = None
        self._is_isolated = False
        self._was_written_to = False
        self._visited: set[str] = set()
        self._set_up = AsyncExitStack()
        self._servers = AsyncExitStack()

    async def aclose(self) -> None:
        async with self._set_up:
            await self._servers.aclose()

    async def pages(self, specs: Iterable[PageSpec], look: BaseLook) -> dict[PageSpec, BasePage]:
        """Returns the listed pages, measured by pixels."""

        async def inspect(missing: list[PageSpec]) -> dict[PageSpec, BasePage]:
            app = (await self._start(is_isolated=False)).app
            rules = DestinationRules(self._proof, app.url, app.ports, app.sign_in_left_its_page)
            observations = await inspect_pages(app, missing)
            refused = self._refused_to_servers()
            return {each.spec: await asyncio.to_thread(_base_page, each, rules, refused) for each in observations}

        return await self._recall("page", look, specs, BasePage, inspect)

    async def visits(self, routes: Iterable[str], look: BaseLook) -> dict[str, PageVisit]:
        async def visit(missing: list[str]) -> dict[str, PageVisit]:
            crawler = await self._crawler_of(is_isolated=False)
            self._visited.update(missing)
            return await crawler.visit(missing, look is BaseLook.SECOND, self._deadline(len(missing)))

        return await self._recall("visit", look, routes, PageVisit, visit)

    async def trials(
        self, paths: Iterable[ControlPath], visits: Mapping[str, PageVisit], look: BaseLook, holds_writes: bool
    ) -> dict[ControlPath, ControlTrial]:
        """Returns what the controls do. Ask for those that write last, as they change the app's data."""
        if not holds_writes:
            return await self._trials(paths, visits, look, Reach.WRITES)
        trials = await self._trials(paths, visits, look, first_reach(self._gate_run, self._can_isolate))
        reading = [path for path, trial in trials.items() if trial.needs is Reach.READS and self._can_isolate]
        return trials | await self._trials(reading, visits, look, Reach.READS)

    async def _trials(
        self, paths: Iterable[ControlPath], visits: Mapping[str, PageVisit], look: BaseLook, reach: Reach
    ) -> dict[ControlPath, ControlTrial]:
        async def try_controls(missing: list[ControlPath]) -> dict[ControlPath, ControlTrial]:
            needs_isolation = reach is not first_reach(self._gate_run, self._can_isolate)
            crawler = await self._crawler_of(needs_isolation or self._is_isolated)
            # A trial reaches no other host, so a visit must first have fetched what the page needs from those.
            unfetched = {path.route for path in missing if visits[path.route].uses_other_hosts} - self._visited
            self._visited |= unfetched
            await crawler.visit(sorted(unfetched), with_pictures=False)
            mode = TrialMode(reach, takes_pictures=look is BaseLook.SECOND, discounts_idling=look is BaseLook.SECOND)
            trials = await crawler.try_controls(missing, visits, mode, self._deadline(len(missing)))
            self._was_written_to = reach is Reach.WRITES
            return {path: trial for path, trial in trials.items() if trial}

        wanted = list(paths)
        # What a write does may depend on those before it.
        history = wanted if reach is Reach.WRITES and look is BaseLook.SECOND else ""
        return await self._recall(f"trial {reach}{history}", look, wanted, ControlTrial, try_controls)

    async def _recall(
        self,
        topic: str,
        look: BaseLook,
        keys: Iterable[_Key],
        kind: type[_Value],
        find_out: Callable[[list[_Key]], Awaitable[dict[_Key, _Value]]],
    ) -> dict[_Key, _Value]:
        store = await self._open_store()
        wanted = list(dict.fromkeys(keys))
        known = {}
        for key in wanted if store else ():
            if store and (
                value := await asyncio.to_thread(store.get, f"{topic} {look} {key!r}", kind, _MAX_AGES[look])
            ):
                known[key] = value
        missing = [key for key in wanted if key not in known]
        if not missing or self.failure:
            return known
        try:
            found = await find_out(missing)
        except GateStopped as error:
            self.failure = error
            return known
        for key, value in found.items():
            if store and _is_worth_keeping(value):
                await asyncio.to_thread(store.put, f"{topic} {look} {key!r}", value)
        return known | found

    async def _open_store(self) -> SeenStore | None:
        gate_run = self._gate_run
        if gate_run.seen and not self._store:
            shell = self._shell
            name = await asyncio.to_thread(base_name, shell.folder, self._proof, shell.env, gate_run.scratch)
            now = shell.clock.now().timestamp()
            self._store = await asyncio.to_thread(SeenStore, gate_run.seen, name, now, gate_run.shell.redactor)
        return self._store

    async def _crawler_of(self, is_isolated: bool) -> Crawler:
        session = await self._start(is_isolated)
        if not self._crawler:
            self._crawler = await self._servers.enter_async_context(aclosing(Crawler(session, self._files)))
        return self._crawler

    async def _start(self, is_isolated: bool) -> AppSession:
        if self._session and self._is_isolated == is_isolated and not self._was_written_to:
            return self._session
        await self._servers.aclose()
        self._crawler = None
        context = await self._prepare()
        self._is_isolated = is_isolated
        self._was_written_to = False
        if is_isolated:
            self._session = await self._servers.enter_async_context(
                serving_in_isolation(self._gate_run, context, self._browser, self._data)
            )
        else:
            url = await self._servers.enter_async_context(serving(self._proof, context))
            app = await running_app(self._browser, url or "", self._proof, context)
            self._session = await AppSession.begin(app, self._proof, context.shell.env)
        return self._session

    async def _prepare(self) -> RunContext:
        if not self._context:
            gate_run = self._gate_run
            app = self._proof.app
            records = gate_run.records or gate_run.scratch
            context = await self._set_up.enter_async_context(
                run_context(self._proof, self._shell, records, self._notes)
            )
            if app.setup:
                await gate_run.set_up(app.setup, context.shell, app.setup_timeout)
            await asyncio.to_thread(self._data.note)
            self._context = context
        return self._context

    def _refused_to_servers(self) -> tuple[str, ...]:
        context = self._context
        if not (context and context.marks and context.shell.refusals):
            return ()
        return tuple(context.shell.refusals.since(context.marks[0]))

    def _deadline(self, count: int) -> float:
        app = self._proof.app
        return self._shell.clock.monotonic() + _TIME_FACTOR * max(app.compare_time, count, _LEAST_TIME)


def _is_worth_keeping(value: object) -> bool:
    """A page that did not answer may be whole next time."""
    if isinstance(value, PageVisit):
        return not value.problem
    if isinstance(value, BasePage):
        return bool(value.snapshot or value.limit)
    return True


def _base_page(observation: PageObservation, rules: DestinationRules, refused: tuple[str, ...]) -> BasePage:
    picture = io.BytesIO()
    if observation.picture:
        observation.picture.save(picture, "PNG", compress_level=1)
    was_open = bool(observation.snapshot) and not observation.is_error_page and not rules.ends_on_sign_in(observation)
    hosts = (*observation.refused.values(), *refused)
    return BasePage(observation.snapshot, observation.findings, was_open, observation.limit, hosts, picture.getvalue())
