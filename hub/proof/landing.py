"""Decides whether the browser got to see the page that was asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from hub.proof.checks import Proof, Rule
from hub.proof.report import Verdict
from hub.proof.rules import sign_in
from hub.proof.rules.resources import LOCAL_HOSTS
from hub.proof.scene import Kind
from hub.proof.visit import Sighting

_HOW_TO_SIGN_IN = (
    "To sign in first, add a [sign_in] table to proof.toml, with the form's `route` and `steps` such as "
    '{ fill = "#password", with = "${PASSWORD}" } and { click = "text=Sign in" }.'
)


@dataclass(frozen=True)
class Obstacle:
    """Why a page could not be judged, and the verdict that its checks get for that."""

    verdict: Verdict
    detail: str


@dataclass(frozen=True)
class Landing:
    """The rules on where a route may end, for one running app."""

    proof: Proof
    url: str
    ports: Collection[int]
    """Those on which the run's own processes listen."""
    sign_in_moved_on: bool = False
    """Whether the steps of `[sign_in]` left their page. If not, its address shows the app once signed in."""

    def obstacle(self, sighting: Sighting, was_open: bool) -> Obstacle | None:
        """`was_open` says that the route showed its page at the base commit."""
        if self.ends_on_sign_in(sighting):
            return self._sign_in_obstacle(sighting, was_open)
        if sighting.problem:
            return Obstacle(Verdict.FAILED, sighting.problem)
        if sighting.limit and not sighting.scene:
            return Obstacle(Verdict.BLOCKED, sighting.limit)
        # Steps may begin at an identity provider, and come back.
        if not (self._is_home(sighting.arrived) or self._is_home(sighting.landed)):
            return Obstacle(Verdict.FAILED, f"The route leads away from the app, to {_origin(sighting.landed)}.")
        if not self._is_home(sighting.landed):
            detail = f"The steps lead away from the app, to {_origin(sighting.landed)}. What is there proves nothing."
            return Obstacle(Verdict.UNKNOWN, f"{detail} Check the link with a selector instead.")
        return None

    def ends_on_sign_in(self, sighting: Sighting) -> bool:
        """Whether it ends on a sign-in form, where another page was asked for."""
        errand = sighting.errand
        if not sighting.scene or any(each.covers(errand.route, Rule.SIGN_IN, "") for each in self.proof.waivers):
            return False
        if self._is_sign_in_page(errand.route) and self._is_home(sighting.landed):
            return False
        never_left_it = sighting.landed == sighting.arrived and sign_in.is_sign_in_address(sighting.arrived)
        if errand.steps and not never_left_it and self._expects_a_form(sighting):
            return False
        if not self._is_at(errand.route, sighting.landed):
            return self._was_sent_to_sign_in(sighting)
        is_front_door = not (sign_in.page_of(errand.route) or self.proof.sign_in)
        if is_front_door or sign_in.is_account_address(errand.route):
            return False
        return sign_in.is_sign_in_form(sighting.scene)

    def _sign_in_obstacle(self, sighting: Sighting, was_open: bool) -> Obstacle:
        parts = urlsplit(sighting.landed)
        place = parts.path if self._is_home(sighting.landed) else _origin(sighting.landed)
        found = f"The route ends on a sign-in form, at {place}, so the page itself was not seen."
        if self.proof.sign_in:
            advice = "The sign-in did not hold. Check the `steps` under [sign_in] in proof.toml, and their password."
            return Obstacle(Verdict.FAILED, f"{found} {advice}")
        if was_open:
            return Obstacle(Verdict.FAILED, f"{found} At the base commit it needed no sign-in. {_HOW_TO_SIGN_IN}")
        # No fault of the work: an agent that was sent back could only take the guard away.
        return Obstacle(Verdict.BLOCKED, f"{found} {_HOW_TO_SIGN_IN}")

    def _is_sign_in_page(self, route: str) -> bool:
        return sign_in.is_sign_in_address(route) or (self._is_declared(route) and self.sign_in_moved_on)

    def _is_declared(self, url: str) -> bool:
        """Whether it is the route of `[sign_in]`, or the address of that route."""
        if not self.proof.sign_in:
            return False
        route = self.proof.sign_in.route
        return self._is_at(route, url if "://" in url.partition("?")[0] else self.url.rstrip("/") + url)

    def _was_sent_to_sign_in(self, sighting: Sighting) -> bool:
        assert sighting.scene
        has_fields = any(mark.kind is Kind.FIELD for mark in sighting.scene.seen)
        is_sent_back = has_fields and self._is_declared(sighting.landed)
        return is_sent_back or sign_in.is_sign_in_destination(sighting.scene, sighting.landed)

    def _expects_a_form(self, sighting: Sighting) -> bool:
        """Whether a check's steps may have meant to end on one, as by signing out."""
        errand = sighting.errand
        if sighting.problem:
            return False
        if any(sign_in.mentions_signing(step.action[1]) for step in errand.steps):
            return True
        return any(check.needs_content for check in errand.checks)

    def _is_at(self, route: str, url: str) -> bool:
        return self._is_home(url) and sign_in.page_of(url) == sign_in.page_of(self.url.rstrip("/") + route)

    def _is_home(self, url: str) -> bool:
        parts = urlsplit(url)
        home = urlsplit(self.url)
        if parts.hostname in LOCAL_HOSTS and home.hostname in LOCAL_HOSTS:
            return parts.port == home.port or parts.port in self.ports
        # A deployed app may move a visitor to https, or to its name with www.
        return parts.netloc.lower().removeprefix("www.") == home.netloc.lower().removeprefix("www.")


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else url[:60]
