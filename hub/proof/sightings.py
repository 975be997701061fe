"""Turns what the browser saw into results and pictures."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from hub.proof.checks import DEFAULT_VIEWPORT, Proof, Rule
from hub.proof.landing import Landing, Obstacle
from hub.proof.pictures import Album, difference, outlined
from hub.proof.report import PictureRole, Result, Verdict, finding_id
from hub.proof.results import Results
from hub.proof.rules.finding import Finding
from hub.proof.rules.vanished import find_vanished
from hub.proof.visit import Errand, Sighting, unwaived

_MOST_OF_A_RULE = 10
_TITLES = {
    Rule.BLANK: "blank page",
    Rule.ERROR_PAGE: "error page",
    Rule.EXCEPTION: "uncaught error",
    Rule.OVERLAY: "error overlay",
    Rule.REQUEST: "broken request",
    Rule.IMAGE: "broken image",
    Rule.LOADING: "endless loading",
    Rule.LEAK: "leaked value",
    Rule.VANISHED: "vanished content",
}


@dataclass(frozen=True)
class Seen:
    """All that the browser saw of one running app."""

    sightings: list[Sighting]
    landing: Landing


class Sightings:
    def __init__(self, proof: Proof, album: Album, ledger: Results, work: Seen, base: Seen | None) -> None:
        self._proof = proof
        self._album = album
        self._ledger = ledger
        self._work = work
        self._base = base

    def record(self) -> None:
        """Blocks, as it draws the pictures."""
        earlier = self._base.sightings if self._base else []
        before = {(each.errand.route, each.errand.viewport): each for each in earlier}
        for sighting in self._work.sightings:
            errand = sighting.errand
            self._add_sighting(sighting, None if errand.steps else before.get((errand.route, errand.viewport)))
            self._ledger.console += (f"{errand.route} {entry}" for entry in sighting.console)

    def _add_sighting(self, sighting: Sighting, base: Sighting | None) -> None:
        errand = sighting.errand
        place = _place(errand)
        was_open = self._was_open(base)
        obstacle = self._work.landing.obstacle(sighting, was_open)
        lost = []
        if obstacle:
            results = self._add_obstacle(sighting, obstacle)
        else:
            lost = self._vanished(base, sighting) if base and was_open else []
            results = self._add_page(sighting, base, lost)
        if sighting.scene and len(sighting.scene.estimated) > 50:
            self._ledger.notes.append(f"{place} is very long, so its end was inspected by styles and not by pixels.")
        if sighting.picture:
            if not obstacle or obstacle.detail == sighting.problem:
                self._ledger.routes.append(errand.route)
            self._add_pictures(sighting, base, lost, any(result.verdict is not Verdict.PASSED for result in results))

    def _add_obstacle(self, sighting: Sighting, obstacle: Obstacle) -> list[Result]:
        errand = sighting.errand
        place = _place(errand)
        results = [self._ledger.add_check(check, obstacle.verdict, obstacle.detail) for check in errand.checks]
        if not errand.checks:
            opens = Result(
                finding_id("opens", place), f"{place} opens", obstacle.verdict, obstacle.detail, errand.route
            )
            results.append(self._ledger.add(opens))
        # The faults of another page are not this route's. Those of its own may explain why a step failed.
        if obstacle.detail == sighting.problem:
            results += self._add_findings(sighting.findings, errand)
        return results

    def _add_page(self, sighting: Sighting, base: Sighting | None, lost: list[Finding]) -> list[Result]:
        errand = sighting.errand
        place = _place(errand)
        results = self._add_findings(sighting.findings + lost, errand)
        for check, outcome in zip(errand.checks, sighting.outcomes, strict=True):
            detail = outcome.limit if outcome.holds and outcome.limit else outcome.detail
            results.append(self._ledger.add_check(check, outcome.verdict, detail))
        name = f"inspection of {place}"
        if limit := sighting.limit or self._limit_of_base(base):
            results.append(
                self._ledger.add(Result(finding_id("limit", place), name, Verdict.BLOCKED, limit, errand.route))
            )
        elif not (sighting.findings or lost or errand.steps):
            self._ledger.add(Result(finding_id("sound", place), name, Verdict.PASSED, _landing(sighting), errand.route))
        return results

    def _add_findings(self, findings: list[Finding], errand: Errand) -> list[Result]:
        """The first few of each rule. Accepted ones do not count towards that, or they would hide the next."""
        results = []
        listed: Counter[Rule] = Counter()
        for finding in sorted(findings, key=lambda each: list(Rule).index(each.rule)):
            identity = finding_id(finding.rule, errand.route, finding.subject)
            if not self._ledger.is_accepted(identity):
                listed[finding.rule] += 1
            if listed[finding.rule] <= _MOST_OF_A_RULE:
                name = f"{_TITLES[finding.rule]} on {_place(errand)}"
                results.append(self._ledger.add(Result(identity, name, Verdict.FAILED, finding.detail, errand.route)))
        return results

    def _was_open(self, base: Sighting | None) -> bool:
        """Whether the base showed the page. A new or fixed route has lost only its error or its sign-in form."""
        if not (base and base.scene and self._base):
            return False
        return not base.is_error_page and not self._base.landing.ends_on_sign_in(base)

    def _limit_of_base(self, base: Sighting | None) -> str | None:
        if not base or base.scene or not base.limit:
            return None
        if any(waiver.covers(base.errand.route, Rule.VANISHED, "") for waiver in self._proof.waivers):
            return None
        return f"It could not be compared with the base commit. There: {base.limit} Or waive `vanished` for this route."

    def _vanished(self, base: Sighting, sighting: Sighting) -> list[Finding]:
        route = sighting.errand.route
        if not (base.scene and sighting.scene):
            return []
        absent = [c.absent for c in self._proof.checks if c.absent and c.route == route and not (c.added or c.steps)]
        return unwaived(list(find_vanished(base.scene, sighting.scene, absent)), route, self._proof.waivers)

    def _add_pictures(self, sighting: Sighting, base: Sighting | None, lost: list[Finding], faulty: bool) -> None:
        assert sighting.picture
        route = sighting.errand.route
        place = _place(sighting.errand)
        faults = [box for finding in sighting.findings for box in finding.boxes]
        faults += [box for outcome in sighting.outcomes if not outcome.holds for box in outcome.boxes]
        shown = outlined(sighting.picture, faults)
        if not (base and base.picture):
            self._album.add(shown, route, PictureRole.PAGE, place, faulty)
            return
        gone = [box for finding in lost for box in finding.boxes]
        self._album.add(outlined(base.picture, gone), route, PictureRole.BEFORE, f"{place}, before", faulty)
        self._album.add(shown, route, PictureRole.AFTER, f"{place}, after", faulty)
        self._album.add(
            difference(base.picture, sighting.picture), route, PictureRole.DIFFERENCE, f"{place}, difference", faulty
        )


def _place(errand: Errand) -> str:
    size = "" if errand.viewport == DEFAULT_VIEWPORT else f" at {errand.viewport}"
    return errand.route + size + (f" after the steps of “{errand.checks[0].title}”" if errand.steps else "")


def _landing(sighting: Sighting) -> str:
    path = urlsplit(sighting.landed).path
    asked = urlsplit(sighting.errand.route).path
    return "No fault was found." + (
        "" if unquote(path).rstrip("/").endswith(unquote(asked).rstrip("/")) else f" It leads to {path}."
    )
