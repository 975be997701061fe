"""Finds uncaught exceptions, failed requests and broken images."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from hub.core.markup import beginning
from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import PageSnapshot
from hub.proof.traffic import FailedRequest

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")

_ICON = re.compile(r"/(?:favicon|apple-touch-icon)[^/]*$")
_REJECTION_STATUSES = (400, 401, 403, 409, 422)
"""A step may provoke these statuses on purpose, as with a wrong password."""


def find_exceptions(exceptions: Iterable[str]) -> Iterator[Finding]:
    for text in exceptions:
        yield Finding(Rule.EXCEPTION, f"Uncaught {beginning(text, 500)}", re.sub(r"\d+", "", text[:200]))


def find_failed_requests(failures: Iterable[FailedRequest], snapshot: PageSnapshot) -> Iterator[Finding]:
    broken_image_urls = {item.source for item in snapshot.seen if item.state == "broken"}
    for failure in failures:
        is_icon = failure.url in snapshot.icons or _ICON.search(urlsplit(failure.url).path)
        if not (
            is_icon
            or failure.url in broken_image_urls
            or (failure.after_step and failure.status in _REJECTION_STATUSES)
        ):
            name = _short_url(failure.url)
            detail = f"The request for {name} ({failure.kind}) {failure.reason}."
            yield Finding(Rule.REQUEST, detail, name, is_server_error=failure.status >= 500)


def find_broken_images(snapshot: PageSnapshot) -> Iterator[Finding]:
    for item in snapshot.seen:
        name = _short_url(item.source) or "with no address"
        if item.state == "broken":
            yield Finding(Rule.IMAGE, f"The image {name} is missing or does not decode.", name, (item.box,))


def without_requests(findings: Iterable[Finding], requests: Iterable[FailedRequest]) -> list[Finding]:
    """Returns the findings that are not just about these requests having failed."""
    names = {_short_url(request.url) for request in requests}
    return [each for each in findings if not (each.rule in (Rule.REQUEST, Rule.IMAGE) and each.subject in names)]


def _short_url(url: str) -> str:
    """Shortens a URL. It drops the port, which is new in each run, and the query, which may hold a token."""
    parts = urlsplit(url) if url.startswith("http") else None
    if parts is None:
        return beginning(url, 60)
    return (parts.path if parts.hostname in LOCAL_HOSTS else f"{parts.hostname}{parts.path}")[:200]
