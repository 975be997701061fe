"""Explores the judged app within a time budget: its listed pages, those that they link to, and their controls."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from hub.core.clock import Clock
from hub.proof.comparison.controls import distinct_controls, with_tiers
from hub.proof.comparison.crawler import Crawler
from hub.proof.comparison.links import by_pattern, is_safe_to_follow, pattern_of
from hub.proof.comparison.observations import (
    Control,
    ControlPath,
    ControlTrial,
    PageLink,
    PageView,
    PageVisit,
    Reach,
    TrialMode,
)
from hub.proof.comparison.request_guard import OutsideFiles
from hub.proof.comparison.session import AppSession
from hub.proof.comparison.touched import ChangeHints
from hub.proof.rules.sign_in import normalized_path

MAX_LINKED_PAGES = 20
MAX_CONTROLS = 120
MAX_DEPTH = 3
"""So many controls are used in a row, as for a menu, one of its entries, and the dialog that this opens."""
MAX_WRITES = 12

_KEPT_SHARE = 0.2
"""The part of the time that is kept for the controls that read from the app, and again for those that write to it."""
_LEAST_WRITES = 5
_STATUSES_SHARE = 0.12
_PAGES_SHARE = 0.55
_MAX_LINKS_AWAY = 2
_MAX_STATUSES = 60
_MAX_STATUSES_PER_PATTERN = 8
_MAX_URGENT_LINKS = 4
_MAX_URGENT_CONTROLS = 4
_TOUCHED = 0.6
_LEAST_PAGES = 8
_WRITING = TrialMode(Reach.WRITES, takes_pictures=True)
_ROUND = 12
"""After this many controls, those that they revealed may take their place in the queue."""


@dataclass
class Exploration:
    """An exploration holds what was seen of the judged app, and counts what there was no time for."""

    listed: tuple[str, ...]
    files: OutsideFiles = field(default_factory=OutsideFiles)
    visits: dict[str, PageVisit] = field(default_factory=dict)
    sources: dict[str, tuple[str, PageLink]] = field(default_factory=dict)
    """For each linked route, the page and the link that lead to it."""
    trials: dict[ControlPath, ControlTrial] = field(default_factory=dict)
    """What each control did, with its writes held back."""
    writes: dict[ControlPath, ControlTrial] = field(default_factory=dict)
    """What some of those did whose writes were then let through."""
    pages_left: int = 0
    controls_left: int = 0

    def needing(self, reach: Reach) -> list[ControlPath]:
        """Returns the controls whose requests were held back, in the order in which they were tried."""
        return [path for path, trial in self.trials.items() if trial.needs is reach]

    def note_what_is_within_reach(self, hints: ChangeHints) -> None:
        for path, trial in (*self.trials.items(), *self.writes.items()):
            self.visits[path.route].within_reach += trial.changed
        for visit in self.visits.values():
            for link in visit.links:
                target = self.visits.get(link.route)
                if target and target.is_sound and target is not visit and hints.adds(link.route):
                    visit.within_reach += target.layouts[PageView.DESKTOP].pieces

    def forget_server_errors(self, earlier: Mapping[ControlPath, ControlTrial]) -> None:
        """Drops the trials since `earlier` that met a server error, which the app's isolation may have caused."""
        self.writes = {path: trial for path, trial in self.writes.items() if not trial.met_server_error}
        for path, trial in self.trials.items():
            if trial.met_server_error and trial is not earlier.get(path):
                self.trials[path] = ControlTrial(needs=Reach.READS, is_doubtful=False)

    @property
    def unfinished(self) -> int:
        """How many controls made a request that was never let through."""
        return sum(trial.was_held and path not in self.writes for path, trial in self.trials.items())


@dataclass(frozen=True)
class TimeBudget:
    """The budget is `compare_time`, counted from when the first listed page was opened."""

    clock: Clock
    start: float
    seconds: float

    def until(self, share: float, least_share: float = 0) -> float:
        """Returns when that share of the time is used up, but no sooner than `least_share` of it from now."""
        return max(self.start + share * self.seconds, self.clock.monotonic() + least_share * self.seconds)

    @property
    def for_urgent(self) -> float:
        """The deadline for the first few links and controls, which even a busy machine must get to."""
        return self.until(2, 0.25)


async def explore(
    session: AppSession, routes: Sequence[str], hints: ChangeHints, budget: TimeBudget, reach: Reach
) -> Exploration:
    seen = Exploration(tuple(routes))
    async with aclosing(Crawler(session, seen.files)) as crawler:
        await _PageExplorer(crawler, seen, hints).explore(budget)
        await _ControlExplorer(crawler, seen, hints, reach).explore_pages(budget)
    return seen


async def explore_held(session: AppSession, seen: Exploration, hints: ChangeHints, budget: TimeBudget) -> None:
    """Lets through the requests that were held back, the writes last. The app must be cut off from other services."""
    async with aclosing(Crawler(session, seen.files)) as crawler:
        await _ControlExplorer(crawler, seen, hints, Reach.READS).explore_reads(budget)
        # A new control goes last, since the base cannot make the same change to its data.
        writing = sorted(seen.needing(Reach.WRITES), key=lambda path: hints.is_new(path.controls[-1].name))
        for paths, deadline in (
            (writing[:_LEAST_WRITES], budget.for_urgent),
            (writing[_LEAST_WRITES:MAX_WRITES], budget.until(1)),
        ):
            trials = await crawler.try_controls(paths, seen.visits, _WRITING, deadline)
            seen.writes |= {path: trial for path, trial in trials.items() if trial}


class _PageExplorer:
    def __init__(self, crawler: Crawler, seen: Exploration, hints: ChangeHints) -> None:
        self._crawler = crawler
        self._seen = seen
        self._hints = hints
        self._patterns = {pattern_of(route) for route in seen.listed}
        self._asked = set(seen.listed)

    async def explore(self, budget: TimeBudget) -> None:
        """Opens every listed page, and then linked ones: those that fail, those that seem touched, and the rest."""
        seen = self._seen
        latest = await self._visit(list(seen.listed), math.inf)
        deadline = budget.until(_PAGES_SHARE)
        for _ in range(_MAX_LINKS_AWAY):
            failing, routes = await self._choose_links(latest, budget.until(0, _STATUSES_SHARE))
            touched = [route for route in routes if self._hints.of_route(route) >= 1]
            first = routes[: max(0, _LEAST_PAGES - len(seen.visits))]
            urgent = list(dict.fromkeys((*failing, *touched[:_MAX_URGENT_LINKS], *first)))
            others = [route for route in routes if route not in urgent]
            room = max(0, MAX_LINKED_PAGES - len(urgent) - sum(route not in seen.listed for route in seen.visits))
            seen.pages_left += len(others[room:])
            latest = await self._visit(urgent, budget.for_urgent) + await self._visit(others[:room], deadline)

    async def _visit(self, routes: list[str], deadline: float) -> list[PageVisit]:
        visits = await self._crawler.visit(routes, with_pictures=True, deadline=deadline)
        self._seen.visits |= visits
        self._seen.pages_left += len(routes) - len(visits)
        return list(visits.values())

    async def _choose_links(self, visits: list[PageVisit], deadline: float) -> tuple[list[str], list[str]]:
        """Returns the routes that fail, and one route for each new pattern."""
        opened = {normalized_path(route) for route in self._seen.visits if "?" not in route}
        links = []
        for visit in visits:
            for link in visit.links if visit.is_sound else ():
                is_known = link.route in self._asked or (
                    "?" not in link.route and normalized_path(link.route) in opened
                )
                if is_safe_to_follow(link) and not is_known:
                    self._seen.sources.setdefault(link.route, (visit.route, link))
                    links.append(link)
        if not links:
            return [], []
        groups = by_pattern(links, self._hints)
        self._asked.update(link.route for link in links)
        chosen = [group[0].route for pattern, group in groups.items() if pattern not in self._patterns]
        self._patterns.update(groups)
        layers = itertools.zip_longest(*(group[:_MAX_STATUSES_PER_PATTERN] for group in groups.values()))
        asked = (link.route for layer in layers for link in layer if link)
        statuses = await self._crawler.statuses(visits[0].route, list(asked)[:_MAX_STATUSES], deadline)
        failing = {pattern_of(route): route for route, status in reversed(statuses.items()) if status >= 400}
        by_status = sorted(failing.values(), key=lambda route: statuses[route] in (401, 403))
        return by_status[:_MAX_URGENT_LINKS], chosen


class _ControlExplorer:
    def __init__(self, crawler: Crawler, seen: Exploration, hints: ChangeHints, reach: Reach) -> None:
        self._crawler = crawler
        self._seen = seen
        self._hints = hints
        self._mode = TrialMode(reach, takes_pictures=True, is_quick=True, is_touched=hints.may_touch)
        self._waiting: dict[ControlPath, float] = {}
        """The controls that are yet to be tried, each with its rank. The lowest goes first."""
        self._queued_names: set[str] = set()
        self._revealed: set[tuple[str, str]] = set()

    async def explore_pages(self, budget: TimeBudget) -> None:
        seen = self._seen
        visits = [visit for visit in seen.visits.values() if visit.is_sound]
        touched = self._hints.of_pages(visits)
        for visit, view, controls in distinct_controls(sorted(visits, key=lambda each: -touched[each.route])):
            self._queue(ControlPath(visit.route, view, ()), controls, -4 * touched[visit.route])
        await self._try_waiting(budget)

    async def explore_reads(self, budget: TimeBudget) -> None:
        self._waiting = {path: number / _ROUND for number, path in enumerate(self._seen.needing(Reach.READS))}
        await self._try_waiting(budget)

    async def _try_waiting(self, budget: TimeBudget) -> None:
        seen = self._seen
        started = 0
        while self._waiting and started < MAX_CONTROLS:
            paths = sorted(self._waiting, key=self._waiting.__getitem__)[:_ROUND]
            later_stages = {trial.needs for trial in seen.trials.values()} - {None, self._mode.reach}
            deadline = budget.until(1 - _KEPT_SHARE * len(later_stages))
            touched = [path for path in paths if self._hints.of_control(path.controls[-1]) >= _TOUCHED]
            if not started:
                deadline = budget.for_urgent
            elif touched and started <= _ROUND:
                # What the change seems to touch may have come to light only in the first round, as a menu's entry does.
                paths = touched[:_MAX_URGENT_CONTROLS]
                deadline = budget.for_urgent
            trials = await self._crawler.try_controls(paths, seen.visits, self._mode, deadline)
            for path, trial in trials.items():
                self._note(path, trial, self._waiting.pop(path))
            if len(trials) < len(paths):
                break
            started += len(paths)
        seen.controls_left += len(self._waiting.keys() - seen.trials)

    def _note(self, path: ControlPath, trial: ControlTrial | None, rank: float) -> None:
        if not trial:
            self._seen.controls_left += path not in self._seen.trials
            return
        self._seen.trials[path] = trial
        new = [each for each in trial.revealed if (each.shape, each.name) not in self._revealed]
        self._revealed.update((each.shape, each.name) for each in new)
        if len(path.controls) < MAX_DEPTH:
            self._queue(path, new, rank / 2 + 1.5 if rank < 0 else rank + 1.5)

    def _queue(self, opener: ControlPath, controls: Iterable[Control], rank: float) -> None:
        """Ranks a control later for each like one before it, and earlier if the change seems to touch it."""
        for position, (tier, control) in enumerate(with_tiers(controls)):
            path = replace(opener, controls=(*opener.controls, control))
            is_a_repeat = control.use == "click" and bool(control.name) and control.name in self._queued_names
            delay = 0.7 * tier + min(position / 8, 2) + 3 * is_a_repeat
            self._waiting[path] = rank + delay - 5 * self._hints.of_control(control)
            self._queued_names.add(control.name)
