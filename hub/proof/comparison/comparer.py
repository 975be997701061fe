"""Leads one comparison through its stages, which the gate calls at different moments of its run."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from playwright.async_api import Browser

from hub.proof.base_page import BasePage
from hub.proof.comparison.base import BaseApp, BaseLook
from hub.proof.comparison.data_files import DataFiles
from hub.proof.comparison.exploration import Exploration, TimeBudget, explore, explore_held
from hub.proof.comparison.isolated_app import can_isolate, first_reach, serving_in_isolation, was_cut_off
from hub.proof.comparison.judging import Comparison, compare
from hub.proof.comparison.observations import Piece
from hub.proof.comparison.reporting import is_waived, record_coverage, record_faults
from hub.proof.comparison.session import AppSession
from hub.proof.comparison.suspects import Suspect
from hub.proof.comparison.touched import ChangeHints
from hub.proof.errors import GateStopped
from hub.proof.page_inspection import PageObservation, PageSpec
from hub.proof.pictures import ScreenshotStore
from hub.proof.recorder import BaseLooks, vanished_since
from hub.proof.results import ResultCollector
from hub.proof.run import GateRun
from hub.proof.servers import RunContext


class AppComparer:
    """The comparer explores the judged app while it runs, and afterwards asks the base the same questions."""

    def __init__(self, gate_run: GateRun, collector: ResultCollector, browser: Browser, data: DataFiles) -> None:
        self._gate_run = gate_run
        self._proof = gate_run.proof
        self._collector = collector
        self._browser = browser
        self._data = data
        self._hints = ChangeHints()
        self._work = Exploration(())
        self._comparison: Comparison | None = None
        self._can_isolate = False
        self._paused_at = 0.0
        clock = gate_run.shell.clock
        self._budget = TimeBudget(clock, clock.monotonic(), gate_run.proof.app.compare_time)
        self._why_unfinished = "as the app could not be cut off from outside services"

    async def explore(self, session: AppSession, context: RunContext, inspected: Sequence[PageObservation]) -> None:
        """Explores from the listed routes, except those that did not open."""
        broken = {each.spec.route for each in inspected if each.is_error_page or not each.snapshot}
        routes = [route for route in self._proof.routes if route not in broken]
        gate_run = self._gate_run
        assert gate_run.base
        folders = (gate_run.shell.folder, gate_run.base.folder)
        self._hints = await asyncio.to_thread(ChangeHints.read, *folders, gate_run.changed)
        self._can_isolate = can_isolate(gate_run, await context.listeners())
        reach = first_reach(gate_run, self._can_isolate)
        self._work = await explore(session, routes, self._hints, self._budget, reach)
        self._paused_at = self._budget.clock.monotonic()

    async def try_held_controls(self, context: RunContext) -> None:
        work = self._work
        if not (work.unfinished and self._can_isolate):
            return
        # The time that the checks took meanwhile does not count.
        budget = replace(self._budget, start=self._budget.start + self._budget.clock.monotonic() - self._paused_at)
        earlier = dict(work.trials)
        try:
            async with serving_in_isolation(self._gate_run, context, self._browser, self._data) as session:
                await explore_held(session, work, self._hints, budget)
        except GateStopped:
            self._why_unfinished = "as the app did not run when it was cut off from outside services"
            return
        if was_cut_off(context):
            work.forget_server_errors(earlier)
        self._why_unfinished = "for want of an outside service, out of reach, or past the limit or `compare_time`"

    async def compare_with_base(self, observations: Sequence[PageObservation]) -> BaseLooks:
        """Compares all that was explored, and returns the base's listed pages."""
        notes = self._collector.notes
        self._work.note_what_is_within_reach(self._hints)
        base = BaseApp(self._gate_run, self._browser, notes, self._work.files, self._can_isolate)
        async with aclosing(base):
            looks = await self._listed_pages(base, observations)
            if looks:
                self._comparison = await compare(self._work, base, lambda each: self._is_excused(each, observations))
        if base.failure:
            reason = str(base.failure).partition("\n")[0]
            extent = "not all" if looks else "nothing"
            notes.append(f"The base commit does not run, so {extent} was compared: {reason}")
        return looks

    @property
    def within_reach(self) -> dict[str, tuple[Piece, ...]]:
        return {route: visit.within_reach for route, visit in self._work.visits.items()}

    def record(self, screenshots: ScreenshotStore, refused_hosts: tuple[str, ...]) -> None:
        """Adds the faults and the coverage to the collector. It blocks."""
        if self._comparison:
            record_faults(self._comparison, self._collector, screenshots, refused_hosts)
            record_coverage(self._comparison, self._collector, self._work.unfinished, self._why_unfinished)

    async def _listed_pages(self, base: BaseApp, observations: Sequence[PageObservation]) -> BaseLooks:
        def spec_of(observation: PageObservation) -> PageSpec:
            return PageSpec(observation.spec.route, self._proof.app.timeout, observation.spec.viewport)

        firsts = await base.pages(map(spec_of, observations), BaseLook.FIRST)
        doubted = [
            spec_of(each)
            for each in observations
            if spec_of(each) in firsts and await asyncio.to_thread(self._differs, each, firsts[spec_of(each)])
        ]
        seconds = await base.pages(doubted, BaseLook.SECOND)
        return {
            (spec.route, spec.viewport): [first, seconds[spec]] if spec in seconds else [first]
            for spec, first in firsts.items()
        }

    def _differs(self, observation: PageObservation, base: BasePage) -> bool:
        if observation.spec.steps or not base.was_open:
            return False
        vanished = vanished_since([base], observation, self._proof, self.within_reach)
        return bool(vanished) or not all(map(base.has, observation.findings))

    def _is_excused(self, suspect: Suspect, observations: Sequence[PageObservation]) -> bool:
        """Returns whether the suspect is waived, is meant, or is a fault that a listed page reports already."""
        finding = suspect.finding
        reported = (each for observation in observations for each in observation.findings)
        is_reported = any((each.rule, each.subject) == (finding.rule, finding.subject) for each in reported)
        is_meant = bool(finding.meant_if_written) and self._hints.spells_out(finding.meant_if_written)
        return is_reported or is_meant or is_waived(suspect, self._proof)
