"""Exceptions, failed requests and broken images."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from hub.core.markup import beginning
from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.scene import Scene
from hub.proof.traffic import FailedRequest

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")

_ICON = re.compile(r"/(?:favicon|apple-touch-icon)[^/]*$")
_REFUSALS = (400, 401, 403, 409, 422)
"""Answers that a step may well ask for, as with a wrong password."""


def find_exceptions(exceptions: Iterable[str]) -> Iterator[Finding]:
    for text in exceptions:
        yield Finding(Rule.EXCEPTION, f"Uncaught {beginning(text, 500)}", re.sub(r"\d+", "", text[:200]))


def find_failed_requests(failures: Iterable[FailedRequest], scene: Scene) -> Iterator[Finding]:
    pictured = {mark.source for mark in scene.seen if mark.state == "broken"}
    for failure in failures:
        is_icon = failure.url in scene.icons or _ICON.search(urlsplit(failure.url).path)
        if not (is_icon or failure.url in pictured or (failure.prompted and failure.status in _REFUSALS)):
            name = _short(failure.url)
            yield Finding(Rule.REQUEST, f"The request for {name} ({failure.kind}) {failure.reason}.", name)


def find_broken_images(scene: Scene) -> Iterator[Finding]:
    for mark in scene.seen:
        name = _short(mark.source) or "with no address"
        if mark.state == "broken":
            yield Finding(Rule.IMAGE, f"The image {name} is missing or does not decode.", name, (mark.box,))


def _short(url: str) -> str:
    """Without the port, which is new in each run, and the query, which may hold a token."""
    parts = urlsplit(url) if url.startswith("http") else None
    if parts is None:
        return beginning(url, 60)
    return (parts.path if parts.hostname in LOCAL_HOSTS else f"{parts.hostname}{parts.path}")[:200]
