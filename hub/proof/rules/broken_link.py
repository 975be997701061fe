"""Finds a link that now leads to an error, a blank page or nowhere."""

from collections.abc import Iterator, Sequence

from hub.proof.checks import Rule
from hub.proof.comparison.links import pattern_of
from hub.proof.comparison.observations import PageLink, PageVisit
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import quoted

_NEEDS_RIGHTS = (401, 403)


def find_broken_link(link: PageLink, target: PageVisit, old_target: PageVisit | None) -> Iterator[Finding]:
    """`old_target` is where the same link led in the base. It is None if the base had no such link."""
    if old_target and (old_target.fault or old_target.asks_to_sign_in):
        return
    is_guarded = target.asks_to_sign_in or target.status in _NEEDS_RIGHTS
    if is_guarded and not old_target:
        return
    if fault := target.fault or (target.asks_to_sign_in and "It now asks to sign in."):
        name = f"The link {quoted(link.name, 60)}" if link.name else "A link"
        detail = f"{name} leads to {link.route[:200]}, which does not show its page. {fault}"
        subject = pattern_of(link.route)
        yield Finding(Rule.BROKEN_LINK, detail, subject, (link.box,), is_server_error=target.status >= 500)


def find_lost_anchors(before: Sequence[PageLink], after: Sequence[PageLink]) -> Iterator[Finding]:
    worked = {link.name for link in before if link.has_anchor} - {link.name for link in before if link.missing_anchor}
    if broken := [link for link in after if link.missing_anchor and link.name in worked]:
        first = broken[0]
        detail = f"The link {quoted(first.name, 60)} leads to #{first.missing_anchor}, which is no longer on the page."
        yield Finding(Rule.BROKEN_LINK, detail, first.missing_anchor, tuple(link.box for link in broken))
