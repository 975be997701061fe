"""Compares the exploration of the judged app with the base.

What the base does too is not the change's fault, and what differs between two looks at the base is noise. So a suspect
counts only if it holds against both looks, and if its rule finds nothing in that place between the two.
"""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from hub.proof.checks import Rule
from hub.proof.comparison.base import BaseApp, BaseLook
from hub.proof.comparison.controls import counterpart
from hub.proof.comparison.exploration import MAX_DEPTH, Exploration
from hub.proof.comparison.links import pattern_of
from hub.proof.comparison.observations import ControlPath, ControlTrial, PageView, PageVisit
from hub.proof.comparison.suspects import Suspect, suspects_of_control, suspects_on_page
from hub.proof.rules.broken_link import find_broken_link
from hub.proof.snapshot import Box

_Place = TypeVar("_Place")
_NOISE_MARGIN = 100
"""Pixels. What differs from run to run may well differ nearby the next time."""


@dataclass
class Comparison:
    """A comparison holds the faults that were found, and says what was compared."""

    faults: list[Suspect] = field(default_factory=list)
    pages: int = 0
    controls: int = 0
    pages_left: int = 0
    controls_left: int = 0
    cut_off: list[str] = field(default_factory=list)
    """The routes that need a host which was out of reach, and which the base's page did without."""
    old_faults: list[str] = field(default_factory=list)
    """The linked routes that fail in the base too."""


async def compare(work: Exploration, base: BaseApp, is_excused: Callable[[Suspect], bool]) -> Comparison:
    """`is_excused` tells the suspects that are waived."""
    judge = _Judge(work, base, is_excused)
    await judge.compare_pages()
    await judge.compare_controls()
    return judge.comparison


class _Judge:
    def __init__(self, work: Exploration, base: BaseApp, is_excused: Callable[[Suspect], bool]) -> None:
        self.comparison = Comparison(pages_left=work.pages_left, controls_left=work.controls_left)
        self._work = work
        self._base = base
        self._is_excused = is_excused
        self._visits: dict[str, PageVisit] = {}

    async def compare_pages(self) -> None:
        work = self._work
        self._visits = await self._base.visits(work.visits, BaseLook.FIRST)
        # A link that fails in one app may have led to another address in the base, such as one with another id.
        linked = (visit for visit in work.visits.values() if visit.route not in work.listed)
        unmatched = [each for each in linked if not (each.is_sound and self._visits.get(each.route, each).is_sound)]
        old_routes = {visit.route: self._old_route(visit.route) for visit in unmatched}
        others = [route for route in old_routes.values() if route and route not in self._visits]
        self._visits |= await self._base.visits(others, BaseLook.FIRST)
        suspects = {}
        for route, visit in work.visits.items():
            old_route = old_routes.get(route) or route
            if not (old := self._visits.get(old_route)):
                self.comparison.pages_left += 1
            elif visit.missing_hosts - old.missing_hosts and (old.is_sound or not visit.is_sound):
                self.comparison.cut_off.append(route)
            elif visit.is_past_limit or old.is_past_limit:
                self.comparison.pages_left += 1
            else:
                self.comparison.pages += bool(visit.snapshot or visit.problem)
                if old_routes.get(route) and visit.fault and old.fault:
                    self.comparison.old_faults.append(route)
                suspects[route] = await asyncio.to_thread(self._page_suspects, visit, old)
        chosen = _first_of_each(suspects)
        seconds = await self._base.visits((old_routes.get(route) or route for route in chosen), BaseLook.SECOND)
        for route, found in suspects.items():
            old_route = old_routes.get(route) or route
            if route in chosen and (second := seconds.get(old_route)):
                first = self._visits[old_route]
                again = await asyncio.to_thread(self._page_suspects, work.visits[route], second)
                found = _confirmed(found, again, await asyncio.to_thread(_page_noise, first, second))
            elif route in chosen:
                # The first look alone cannot tell a fault from noise.
                found = []
                self.comparison.pages -= 1
                self.comparison.pages_left += 1
            self._add(found, route in chosen)

    async def compare_controls(self) -> None:
        work = self._work
        tried = [path for path in work.trials if self._is_comparable(path.route)]
        doubtful = {path: work.trials[path] for path in tried if work.trials[path].is_doubtful}
        writes = {path: trial for path, trial in work.writes.items() if path in tried}
        openers = {opener for path in (*doubtful, *writes) for opener in _openers_of(path)}
        old_paths: dict[ControlPath, ControlPath | None] = {}
        old_trials: dict[ControlPath, ControlTrial] = {}
        for depth in range(1, MAX_DEPTH + 1):
            level = [path for path in tried if len(path.controls) == depth]
            old_paths |= {path: self._old_path(path, old_paths, old_trials) for path in level}
            needed = (old_paths[path] for path in level if path in doubtful or path in openers)
            old_trials |= await self._base.trials(filter(None, needed), self._visits, BaseLook.FIRST, holds_writes=True)
        self.comparison.controls = len(tried)
        await self._judge_trials(doubtful, old_paths, old_trials, holds_writes=True)
        wanted = filter(None, (old_paths[path] for path in writes))
        old_writes = await self._base.trials(wanted, self._visits, BaseLook.FIRST, holds_writes=False)
        await self._judge_trials(writes, old_paths, old_writes, holds_writes=False)

    async def _judge_trials(
        self,
        trials: Mapping[ControlPath, ControlTrial],
        old_paths: Mapping[ControlPath, ControlPath | None],
        firsts: Mapping[ControlPath, ControlTrial],
        holds_writes: bool,
    ) -> None:
        def against(path: ControlPath, olds: Mapping[ControlPath, ControlTrial]) -> list[Suspect]:
            old = old_paths[path]
            if not old:
                found = suspects_of_control(path, None, None, trials[path])
            else:
                found = suspects_of_control(path, old.controls[-1], olds[old], trials[path]) if old in olds else []
            return [each for each in found if not self._is_excused(each)]

        suspects = {path: against(path, firsts) for path in trials}
        order = list(trials)
        if not holds_writes:
            # From the first new control on, the work's data is not what the base's can be.
            for path in list(itertools.dropwhile(old_paths.__getitem__, order))[1:]:
                suspects[path] = [each for each in suspects[path] if each.finding.rule is Rule.CONTROL_ERROR]
        chosen = _first_of_each(suspects)
        repeated = order[: order.index(chosen[-1]) + 1] if chosen and not holds_writes else chosen
        wanted = filter(None, (old_paths[path] for path in repeated))
        seconds = await self._base.trials(wanted, self._visits, BaseLook.SECOND, holds_writes)
        for path, found in suspects.items():
            if path in chosen and (old := old_paths[path]) and old in seconds:
                looks = ((firsts[old], seconds[old]), (seconds[old], firsts[old]))
                noise = [each for pair in looks for each in suspects_of_control(old, old.controls[-1], *pair)]
                found = _confirmed(found, against(path, seconds), noise)
            elif (old := old_paths[path]) and (path in chosen or old not in firsts):
                found = []
                self.comparison.controls -= 1
                self.comparison.controls_left += 1
            self._add(found, path in chosen)

    def _add(self, suspects: list[Suspect], is_confirmed: bool) -> None:
        """Adds the suspects that had their second look, and those that only repeat such a fault in another place."""
        faults = self.comparison.faults
        known = {_identity(each) for each in faults}
        faults += (each for each in suspects if is_confirmed or _identity(each) in known)

    def _page_suspects(self, visit: PageVisit, old: PageVisit) -> list[Suspect]:
        is_listed = visit.route in self._work.listed
        if visit.is_sound and old.is_sound and old.route == visit.route:
            found = suspects_on_page(old, visit, is_listed)
        elif is_listed:
            found = []
        elif visit.is_sound:
            found = self._faults_of_new_page(visit)
        else:
            found = self._broken_link(visit, old)
        return [each for each in found if not self._is_excused(each)]

    def _faults_of_new_page(self, visit: PageVisit) -> list[Suspect]:
        known = {(each.rule, each.subject) for old in self._visits.values() for each in old.findings}
        picture = visit.pictures.get(PageView.DESKTOP, b"")
        new = (each for each in visit.findings if (each.rule, each.subject) not in known)
        return [Suspect(finding, visit.route, after=picture) for finding in new]

    def _broken_link(self, visit: PageVisit, old: PageVisit) -> list[Suspect]:
        source, link = self._work.sources[visit.route]
        had_link = self._old_route(visit.route) is not None
        before = old.pictures.get(PageView.DESKTOP, b"") if had_link else b""
        after = visit.pictures.get(PageView.DESKTOP, b"")
        return [
            Suspect(replace(finding, boxes=()), source, before=before, after=after, linked_route=visit.route)
            for finding in find_broken_link(link, visit, old if had_link else None)
        ]

    def _old_route(self, route: str) -> str | None:
        """Returns where the link to this route led in the base, or None if it is a new link."""
        source, link = self._work.sources[route]
        if any(each.route == route for visit in self._visits.values() for each in visit.links):
            return route
        old_links = self._visits[source].links if source in self._visits else ()
        namesakes = [each.route for each in old_links if each.name == link.name and each.shape == link.shape]
        # The order of entries, or an id in the address, may differ from run to run.
        alike = [each.route for each in old_links if pattern_of(each.route) == pattern_of(route)]
        return next(iter([each for each in namesakes if each in alike] or namesakes or alike), None)

    def _is_comparable(self, route: str) -> bool:
        return route in self._visits and route not in self.comparison.cut_off

    def _old_path(
        self,
        path: ControlPath,
        old_paths: Mapping[ControlPath, ControlPath | None],
        old_trials: Mapping[ControlPath, ControlTrial],
    ) -> ControlPath | None:
        """Returns the way to the same control in the base, or None if it is a new one."""
        opener = replace(path, controls=path.controls[:-1])
        if opener.controls:
            old_opener = old_paths.get(opener)
            if not old_opener or old_opener not in old_trials:
                return None
            neighbours = self._work.trials[opener].revealed
            others = old_trials[old_opener].revealed
        else:
            old_opener = opener
            old_visit = self._visits[path.route]
            if not (old_visit.is_sound and path.view in old_visit.layouts):
                return None
            neighbours = self._work.visits[path.route].layouts[path.view].controls
            others = old_visit.layouts[path.view].controls
        old = counterpart(path.controls[-1], neighbours, others)
        return replace(old_opener, controls=(*old_opener.controls, old)) if old else None


def _openers_of(path: ControlPath) -> list[ControlPath]:
    return [replace(path, controls=path.controls[:length]) for length in range(1, len(path.controls))]


def _first_of_each(suspects: Mapping[_Place, list[Suspect]]) -> list[_Place]:
    """Returns the places to look at again: the first in which each suspect appears."""
    places: dict[tuple[str, ...], _Place] = {}
    for place, found in suspects.items():
        for suspect in found:
            places.setdefault(_identity(suspect), place)
    return list(dict.fromkeys(places.values()))


def _identity(suspect: Suspect) -> tuple[str, ...]:
    return suspect.finding.rule, suspect.finding.subject or suspect.route


def _page_noise(first: PageVisit, second: PageVisit) -> list[Suspect]:
    if not (first.is_sound and second.is_sound):
        return []
    return [*suspects_on_page(first, second, False), *suspects_on_page(second, first, False)]


def _confirmed(first: Iterable[Suspect], second: Iterable[Suspect], noise: Sequence[Suspect]) -> list[Suspect]:
    held = {(each.finding.rule, each.view) for each in first}
    both = (each for each in second if (each.finding.rule, each.view) in held)
    return [each for each in both if not any(_may_be_the_same(each, other) for other in noise)]


def _may_be_the_same(suspect: Suspect, noise: Suspect) -> bool:
    """Returns whether the same rule finds the two in the same part of the base's page, or cannot say where."""
    if (suspect.finding.rule, suspect.view) != (noise.finding.rule, noise.view):
        return False
    places = suspect.finding.base_boxes
    noisy = (*noise.finding.boxes, *noise.finding.base_boxes)
    if not (places and noisy):
        return True
    x, y, width, height = Box.enclosing(noisy)
    around = Box(x - _NOISE_MARGIN, y - _NOISE_MARGIN, width + 2 * _NOISE_MARGIN, height + 2 * _NOISE_MARGIN)
    return any(place.shared_area(around) for place in places)
