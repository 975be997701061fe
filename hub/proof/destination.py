"""Decides whether the browser got to see the page that was asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from hub.proof.checks import Proof, Rule
from hub.proof.page_inspection import PageObservation
from hub.proof.report import Verdict
from hub.proof.rules import sign_in
from hub.proof.rules.resources import LOCAL_HOSTS
from hub.proof.snapshot import ItemKind

_HOW_TO_SIGN_IN = (
    "To sign in first, add a [sign_in] table to proof.toml, with the form's `route` and `steps` such as "
    '{ fill = "#password", with = "${PASSWORD}" } and { click = "text=Sign in" }.'
)


@dataclass(frozen=True)
class Obstacle:
    """An obstacle says why a page could not be judged, and which verdict its checks get for that."""

    verdict: Verdict
    detail: str


@dataclass(frozen=True)
class DestinationRules:
    """These rules decide, for one running app, whether the browser ended on the page that was asked for."""

    proof: Proof
    url: str
    ports: Collection[int]
    """The ports on which the run's own processes listen."""
    sign_in_left_its_page: bool = False
    """Whether the steps of `[sign_in]` left their page. If they did not, that same route shows the app after sign-in.
    """

    def obstacle(self, observation: PageObservation, was_open: bool) -> Obstacle | None:
        """Returns why the page cannot be judged, or None if it can.

        `was_open` says that the route showed its page at the base commit.
        """
        if self.ends_on_sign_in(observation):
            return self._sign_in_obstacle(observation, was_open)
        if observation.problem:
            return Obstacle(Verdict.FAILED, observation.problem)
        if observation.limit and not observation.snapshot:
            return Obstacle(Verdict.BLOCKED, observation.limit)
        # Steps may begin at an identity provider, and come back.
        if not (self._is_in_app(observation.url_before_steps) or self._is_in_app(observation.final_url)):
            return Obstacle(Verdict.FAILED, f"The route leads away from the app, to {_origin(observation.final_url)}.")
        if not self._is_in_app(observation.final_url):
            detail = (
                f"The steps lead away from the app, to {_origin(observation.final_url)}. What is there proves nothing."
            )
            return Obstacle(Verdict.UNKNOWN, f"{detail} Check the link with a selector instead.")
        return None

    def ends_on_sign_in(self, observation: PageObservation) -> bool:
        """Returns whether the browser ended on a sign-in form although another page was asked for."""
        spec = observation.spec
        if not observation.snapshot or any(
            waiver.covers(spec.route, Rule.SIGN_IN, "") for waiver in self.proof.waivers
        ):
            return False
        if self._is_sign_in_page(spec.route) and self._is_in_app(observation.final_url):
            return False
        never_left_it = observation.final_url == observation.url_before_steps and sign_in.is_sign_in_address(
            observation.url_before_steps
        )
        if spec.steps and not never_left_it and self._expects_a_form(observation):
            return False
        if not self._is_at(spec.route, observation.final_url):
            return self._was_sent_to_sign_in(observation)
        is_root_without_sign_in = not (sign_in.normalized_path(spec.route) or self.proof.sign_in)
        if is_root_without_sign_in or sign_in.is_account_address(spec.route):
            return False
        return sign_in.is_sign_in_form(observation.snapshot)

    def _sign_in_obstacle(self, observation: PageObservation, was_open: bool) -> Obstacle:
        parts = urlsplit(observation.final_url)
        place = parts.path if self._is_in_app(observation.final_url) else _origin(observation.final_url)
        found = f"The route ends on a sign-in form, at {place}, so the page itself was not seen."
        if self.proof.sign_in:
            advice = "The sign-in did not hold. Check the `steps` under [sign_in] in proof.toml, and their password."
            return Obstacle(Verdict.FAILED, f"{found} {advice}")
        if was_open:
            return Obstacle(Verdict.FAILED, f"{found} At the base commit it needed no sign-in. {_HOW_TO_SIGN_IN}")
        # This is not the work's fault. An agent that was sent back to fix it could only remove the sign-in.
        return Obstacle(Verdict.BLOCKED, f"{found} {_HOW_TO_SIGN_IN}")

    def _is_sign_in_page(self, route: str) -> bool:
        return sign_in.is_sign_in_address(route) or (self._is_declared(route) and self.sign_in_left_its_page)

    def _is_declared(self, url: str) -> bool:
        """Returns whether it is the route of `[sign_in]`, or the address of that route."""
        if not self.proof.sign_in:
            return False
        route = self.proof.sign_in.route
        is_absolute = "://" in url.partition("?")[0]
        if not is_absolute:
            url = self.url.rstrip("/") + url
        return self._is_at(route, url)

    def _was_sent_to_sign_in(self, observation: PageObservation) -> bool:
        assert observation.snapshot
        has_fields = any(item.kind is ItemKind.FIELD for item in observation.snapshot.seen)
        is_sent_back = has_fields and self._is_declared(observation.final_url)
        return is_sent_back or sign_in.is_sign_in_destination(observation.snapshot, observation.final_url)

    def _expects_a_form(self, observation: PageObservation) -> bool:
        """Returns whether a check's steps may have been meant to end on a sign-in form, as by signing out."""
        spec = observation.spec
        if observation.problem:
            return False
        if any(sign_in.mentions_account_action(step.action[1]) for step in spec.steps):
            return True
        return any(check.needs_content for check in spec.checks)

    def _is_at(self, route: str, url: str) -> bool:
        return self._is_in_app(url) and sign_in.normalized_path(url) == sign_in.normalized_path(
            self.url.rstrip("/") + route
        )

    def _is_in_app(self, url: str) -> bool:
        parts = urlsplit(url)
        app_url = urlsplit(self.url)
        if parts.hostname in LOCAL_HOSTS and app_url.hostname in LOCAL_HOSTS:
            return parts.port == app_url.port or parts.port in self.ports
        # A deployed app may move a visitor to https, or to its name with www.
        return parts.netloc.lower().removeprefix("www.") == app_url.netloc.lower().removeprefix("www.")


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else url[:60]
