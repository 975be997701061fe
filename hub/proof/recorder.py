"""Turns what the browser saw into results and pictures."""

import io
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from PIL import Image

from hub.proof.base_page import BasePage
from hub.proof.checks import DEFAULT_VIEWPORT, CheckKind, Proof, Rule
from hub.proof.comparison.observations import Piece
from hub.proof.destination import DestinationRules, Obstacle
from hub.proof.page_inspection import PageObservation, PageSpec, without_waived
from hub.proof.pictures import ScreenshotStore, difference, outlined
from hub.proof.refused_pages import RefusedPage, ServerRefusals
from hub.proof.report import PictureRole, Result, Verdict, finding_id
from hub.proof.results import ResultCollector
from hub.proof.rules.finding import TITLES, Finding
from hub.proof.rules.vanished import find_vanished

BaseLooks = Mapping[tuple[str, str], Sequence[BasePage]]
"""The one or two looks at each of the base's pages, by route and viewport."""

_MAX_FINDINGS_PER_RULE = 10
_MAX_OLD_FINDINGS = 3


@dataclass(frozen=True)
class AppObservations:
    """This holds everything that the browser saw of one running app."""

    observations: list[PageObservation]
    destination_rules: DestinationRules
    server_refusals: ServerRefusals


class ResultRecorder:
    """The recorder turns observations of the judged app, and of the base, into results and pictures."""

    def __init__(
        self,
        proof: Proof,
        screenshots: ScreenshotStore,
        collector: ResultCollector,
        work: AppObservations,
        base: BaseLooks,
        within_reach: Mapping[str, Sequence[Piece]],
    ) -> None:
        self._within_reach = within_reach
        self._proof = proof
        self._screenshots = screenshots
        self._collector = collector
        self._work = work
        self._base = base
        self._with_old_findings: list[PageSpec] = []
        self._never_shown: list[PageSpec] = []

    def record(self) -> None:
        """Adds the results and pictures to the collector. It blocks, because it draws the pictures."""
        for observation in self._work.observations:
            spec = observation.spec
            looks = [] if spec.steps else self._base.get((spec.route, spec.viewport), [])
            self._add_observation(self._without_old_findings(observation), looks)
            self._collector.console += (f"{spec.route} {entry}" for entry in observation.console)

    def _add_observation(self, observation: PageObservation, looks: Sequence[BasePage]) -> None:
        spec = observation.spec
        base = looks[0] if looks else None
        label = _page_label(spec)
        was_open = bool(base and base.was_open)
        obstacle = self._work.destination_rules.obstacle(observation, was_open)
        refused = RefusedPage(observation, base, self._work.server_refusals)
        vanished = []
        if obstacle:
            results = self._add_obstacle(observation, obstacle, refused)
        else:
            vanished = vanished_since(looks, observation, self._proof, self._within_reach)
            results = self._add_page(observation, base, vanished, refused)
        if observation.snapshot and len(observation.snapshot.estimated) > 50:
            self._collector.notes.append(f"{label} is very long, so its end was inspected by styles and not by pixels.")
        if observation.picture:
            if not obstacle or obstacle.detail == observation.problem:
                self._collector.routes.append(spec.route)
            faulty = any(result.verdict is not Verdict.PASSED for result in results)
            self._add_pictures(observation, base, vanished, faulty)

    def _add_obstacle(self, observation: PageObservation, obstacle: Obstacle, refused: RefusedPage) -> list[Result]:
        spec = observation.spec
        label = _page_label(spec)
        hosts = refused.for_obstacle()
        results = [self._collector.add_check(check, obstacle.verdict, obstacle.detail, hosts) for check in spec.checks]
        if not spec.checks:
            opens = Result(finding_id("opens", label), f"{label} opens", obstacle.verdict, obstacle.detail, spec.route)
            results.append(self._collector.add(opens, hosts))
        # Another page's faults are not this route's. The route's own faults may explain why a step failed.
        if obstacle.detail == observation.problem:
            results += self._add_findings(observation.findings, spec, refused)
        return results

    def _add_page(
        self, observation: PageObservation, base: BasePage | None, vanished: list[Finding], refused: RefusedPage
    ) -> list[Result]:
        spec = observation.spec
        label = _page_label(spec)
        results = self._add_findings(observation.findings + vanished, spec, refused)
        for check, outcome in zip(spec.checks, observation.outcomes, strict=True):
            detail = outcome.limit if outcome.holds and outcome.limit else outcome.detail
            hosts = () if outcome.holds else refused.for_check(check, outcome)
            results.append(self._collector.add_check(check, outcome.verdict, detail, hosts))
        name = f"inspection of {label}"
        if limit := observation.limit or self._limit_of_base(base, spec.route):
            results.append(
                self._collector.add(Result(finding_id("limit", label), name, Verdict.BLOCKED, limit, spec.route))
            )
        elif not (observation.findings or vanished or spec.steps):
            is_as_before = spec in self._with_old_findings
            if spec in self._never_shown and "start" in self._proof.app.found:
                # How to start the app was guessed, and the guess may be what is wrong.
                return results
            detail = "Its only faults are those that the base has too." if is_as_before else _passed_detail(observation)
            self._collector.add(Result(finding_id("sound", label), name, Verdict.PASSED, detail, spec.route))
        return results

    def _add_findings(self, findings: list[Finding], spec: PageSpec, refused: RefusedPage) -> list[Result]:
        """Records the first few findings of each rule. Accepted ones do not count, or they would hide the next."""
        results = []
        listed: Counter[Rule] = Counter()
        for finding in sorted(findings, key=lambda each: list(Rule).index(each.rule)):
            result_id = finding_id(finding.rule, spec.route, finding.subject)
            if not self._collector.is_accepted(result_id):
                listed[finding.rule] += 1
            if listed[finding.rule] <= _MAX_FINDINGS_PER_RULE:
                name = f"{TITLES[finding.rule]} on {_page_label(spec)}"
                result = Result(result_id, name, Verdict.FAILED, finding.detail, spec.route, rule=finding.rule)
                results.append(self._collector.add(result, refused.for_finding(finding)))
        return results

    def _limit_of_base(self, base: BasePage | None, route: str) -> str | None:
        if not base or base.snapshot or not base.limit:
            return None
        if any(waiver.covers(route, Rule.VANISHED, "") for waiver in self._proof.waivers):
            return None
        return f"It could not be compared with the base commit. There: {base.limit} Or waive `vanished` for this route."

    def _without_old_findings(self, observation: PageObservation) -> PageObservation:
        """Turns the findings that the base has too into notes."""
        spec = observation.spec
        looks = self._base.get((spec.route, spec.viewport), [])
        old = [finding for finding in observation.findings if any(look.has(finding) for look in looks)]
        for finding in old[:_MAX_OLD_FINDINGS]:
            note = f"The base has this too, on {spec.route}: {finding.detail}"
            if note not in self._collector.notes:
                self._collector.notes.append(note)
        if old:
            self._with_old_findings.append(spec)
            if observation.is_error_page:
                self._never_shown.append(spec)
        return replace(observation, findings=[finding for finding in observation.findings if finding not in old])

    def _add_pictures(
        self, observation: PageObservation, base: BasePage | None, vanished: list[Finding], faulty: bool
    ) -> None:
        assert observation.picture
        route = observation.spec.route
        label = _page_label(observation.spec)
        faults = [box for finding in observation.findings for box in finding.boxes]
        faults += [box for outcome in observation.outcomes if not outcome.holds for box in outcome.boxes]
        shown = outlined(observation.picture, faults)
        if not (base and base.picture):
            self._screenshots.add(shown, route, PictureRole.PAGE, label, faulty)
            return
        before = Image.open(io.BytesIO(base.picture))
        gone = [box for finding in vanished for box in finding.base_boxes]
        self._screenshots.add(outlined(before, gone), route, PictureRole.BEFORE, f"{label}, before", faulty)
        self._screenshots.add(shown, route, PictureRole.AFTER, f"{label}, after", faulty)
        self._screenshots.add(
            difference(before, observation.picture), route, PictureRole.DIFFERENCE, f"{label}, difference", faulty
        )


def vanished_since(
    looks: Sequence[BasePage], observation: PageObservation, proof: Proof, within_reach: Mapping[str, Sequence[Piece]]
) -> list[Finding]:
    """Returns what each look at the base showed, and is gone. A page that differs that much by itself has none."""
    snapshots = [look.snapshot for look in looks if look.snapshot and look.was_open]
    if not (snapshots and observation.snapshot):
        return []
    if any(any(find_vanished(one, other, ())) for one, other in itertools.permutations(snapshots, 2)):
        return []
    route = observation.spec.route
    checks = [check for check in proof.checks if check.route == route and not (check.added or check.steps)]
    absent = [check.absent for check in checks if check.absent and check.kind is CheckKind.PAGE]
    pieces = within_reach.get(route, ())
    found = [list(find_vanished(snapshot, observation.snapshot, absent, pieces)) for snapshot in snapshots]
    return without_waived(found[0], route, proof.waivers) if all(found) else []


def _page_label(spec: PageSpec) -> str:
    """Returns the page's name in results and captions. Result ids are made from it, so it must stay the same."""
    label = spec.route
    if spec.viewport != DEFAULT_VIEWPORT:
        label += f" at {spec.viewport}"
    if spec.steps:
        label += f" after the steps of “{spec.checks[0].title}”"
    return label


def _passed_detail(observation: PageObservation) -> str:
    path = urlsplit(observation.final_url).path
    asked = urlsplit(observation.spec.route).path
    if unquote(path).rstrip("/").endswith(unquote(asked).rstrip("/")):
        return "No fault was found."
    return f"No fault was found. It leads to {path}."
