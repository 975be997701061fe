"""Turns what the browser saw into results and pictures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import unquote, urlsplit

from hub.proof.checks import DEFAULT_VIEWPORT, Proof, Rule
from hub.proof.pictures import Album, difference, outlined
from hub.proof.report import Result, Role, Verdict, finding_id
from hub.proof.results import Ledger
from hub.proof.rules.finding import Finding
from hub.proof.rules.resources import LOCAL_HOSTS
from hub.proof.rules.vanished import find_vanished
from hub.proof.scene import Kind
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


class Sightings:
    def __init__(self, proof: Proof, album: Album, ledger: Ledger) -> None:
        self._proof, self._album, self._ledger = proof, album, ledger

    def record(self, sightings: Sequence[Sighting], before: Mapping[tuple[str, str], Sighting], url: str) -> None:
        """Blocks, as it draws the pictures."""
        for sighting in sightings:
            errand = sighting.errand
            self._add_sighting(sighting, None if errand.steps else before.get((errand.route, errand.viewport)), url)
            self._ledger.console += (f"{errand.route} {entry}" for entry in sighting.console)

    def note_strangers(self, sightings: Sequence[Sighting], ports: Collection[int]) -> None:
        for origin in sorted({origin for sighting in sightings for origin in sighting.origins}):
            host, _, port = origin.rpartition(":")
            if host.strip("[]") in LOCAL_HOSTS and int(port) not in ports:
                self._ledger.notes.append(f"The page took data from {origin}, a server that this run did not start.")

    def _add_sighting(self, sighting: Sighting, base: Sighting | None, url: str) -> None:
        errand, place = sighting.errand, _place(sighting.errand)
        problem = sighting.problem or self._led_astray(sighting, url)
        lost = list(self._vanished(base, sighting)) if base else []
        results = [self._add_finding(finding, errand) for finding in _bounded(sighting.findings + lost)]
        if problem:
            results += [self._ledger.add_check(check, False, problem) for check in errand.checks]
        else:
            checked = zip(errand.checks, sighting.outcomes, strict=True)
            results += [self._ledger.add_check(check, outcome.holds, outcome.detail) for check, outcome in checked]
        if problem and not errand.checks:
            results.append(
                self._ledger.add(
                    Result(finding_id("opens", place), f"{place} opens", Verdict.FAILED, problem, errand.route)
                )
            )
        elif not (problem or sighting.findings or lost or errand.steps):
            self._ledger.add(
                Result(
                    finding_id("sound", place),
                    f"inspection of {place}",
                    Verdict.PASSED,
                    _landing(sighting),
                    errand.route,
                )
            )
        if sighting.scene and sighting.scene.estimated > 50:
            self._ledger.notes.append(f"{place} is very long, so its end was judged by styles and not by pixels.")
        if sighting.picture:
            self._ledger.routes.append(errand.route)
            self._add_pictures(sighting, base, lost, any(result.verdict is Verdict.FAILED for result in results))

    def _add_finding(self, finding: Finding, errand: Errand) -> Result:
        name = f"{_TITLES[finding.rule]} on {_place(errand)}"
        identity = finding_id(finding.rule, errand.route, finding.subject)
        return self._ledger.add(Result(identity, name, Verdict.FAILED, finding.detail, errand.route))

    def _vanished(self, base: Sighting, sighting: Sighting) -> list[Finding]:
        route = sighting.errand.route
        if not (base.scene and sighting.scene) or _was_no_page(base):
            return []
        absent = [c.absent for c in self._proof.checks if c.absent and c.route == route and not (c.added or c.steps)]
        return unwaived(list(find_vanished(base.scene, sighting.scene, absent)), route, self._proof.waivers)

    def _led_astray(self, sighting: Sighting, url: str) -> str | None:
        landed, home = urlsplit(sighting.landed), urlsplit(url)
        is_local = landed.hostname in LOCAL_HOSTS and landed.port == home.port
        if landed.netloc != home.netloc and not is_local and not (sighting.errand.steps or self._proof.app.url):
            return f"The route leads away from the app that this run started, to {landed.scheme}://{landed.netloc}."
        sign_in, scene = self._proof.sign_in, sighting.scene
        is_sent_back = sign_in and landed.path == sign_in.route != urlsplit(sighting.errand.route).path
        if is_sent_back and not sighting.errand.steps and scene and any(m.kind is Kind.FIELD for m in scene.seen):
            return "The route leads back to the sign-in page, so the sign-in did not hold."
        return None

    def _add_pictures(self, sighting: Sighting, base: Sighting | None, lost: list[Finding], faulty: bool) -> None:
        assert sighting.picture
        route, place = sighting.errand.route, _place(sighting.errand)
        faults = [box for finding in sighting.findings for box in finding.boxes]
        faults += [box for outcome in sighting.outcomes if not outcome.holds for box in outcome.boxes]
        shown = outlined(sighting.picture, faults)
        if not (base and base.picture):
            self._album.add(shown, route, Role.PAGE, place, faulty)
            return
        gone = [box for finding in lost for box in finding.boxes]
        self._album.add(outlined(base.picture, gone), route, Role.BEFORE, f"{place}, before", faulty)
        self._album.add(shown, route, Role.AFTER, f"{place}, after", faulty)
        self._album.add(
            difference(base.picture, sighting.picture), route, Role.DIFFERENCE, f"{place}, difference", faulty
        )


def _was_no_page(base: Sighting) -> bool:
    """A new route, or a mended one, has lost only its error message or its spinner."""
    return any(finding.rule in (Rule.ERROR_PAGE, Rule.OVERLAY, Rule.BLANK) for finding in base.findings)


def _bounded(findings: list[Finding]) -> Iterator[Finding]:
    for rule in Rule:
        yield from [finding for finding in findings if finding.rule is rule][:_MOST_OF_A_RULE]


def _place(errand: Errand) -> str:
    size = "" if errand.viewport == DEFAULT_VIEWPORT else f" at {errand.viewport}"
    return errand.route + size + (f" after the steps of “{errand.checks[0].title}”" if errand.steps else "")


def _landing(sighting: Sighting) -> str:
    path, asked = urlsplit(sighting.landed).path, urlsplit(sighting.errand.route).path
    return "No fault was found." + (
        "" if unquote(path).rstrip("/").endswith(unquote(asked).rstrip("/")) else f" It leads to {path}."
    )
