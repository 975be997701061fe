"""Judges the counts and texts that a check declares."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hub.proof.checks import Check
from hub.proof.report import Verdict
from hub.proof.snapshot import Box, PageSnapshot, VisibleItem, quoted, text_of

_LOOK_ALIKES = str.maketrans("‘’“”\u2011", "''\"\"-", "\u200b\u200c\u200d\u2060\u00ad\ufeff")


@dataclass(frozen=True)
class CheckOutcome:
    """The outcome says whether a declared check holds on a page, and why."""

    holds: bool
    detail: str
    boxes: tuple[Box, ...] = ()
    limit: str | None = None
    """The limit that kept the gate from making sure of a check that seems to hold."""
    unmeasured: tuple[str, ...] | None = None
    """The keys of the items to measure, if the check holds only because of items whose visibility was estimated."""

    @property
    def verdict(self) -> Verdict:
        if not self.holds:
            return Verdict.FAILED
        return Verdict.BLOCKED if self.limit else Verdict.PASSED


def judge_check(check: Check, snapshot: PageSnapshot, matched: Sequence[str]) -> CheckOutcome:
    """Judges the check against the snapshot. `matched` has the keys of the elements that its selector matches."""
    outcome = _judge(check, snapshot, matched)
    if not (outcome.holds and snapshot.estimated) or _judge(check, snapshot.measured, matched).holds:
        return outcome
    items = [item for key in matched for item in snapshot.inside(key)] if check.selector else snapshot.items
    wanted = _normalize(check.text or "").casefold()
    texts = ((item.key, _normalize(item.text).casefold()) for item in items if item.estimated)
    return replace(outcome, unmeasured=tuple(key for key, text in texts if wanted in text or text in wanted))


def _judge(check: Check, snapshot: PageSnapshot, matched: Sequence[str]) -> CheckOutcome:
    items = [item for key in matched for item in snapshot.seen_inside(key)] if check.selector else list(snapshot.seen)
    outcomes = []
    if check.selector and not (check.absent and (check.count, check.min, check.max) == (None, None, None)):
        outcomes.append(_judge_count(check, snapshot, matched))
    if check.text:
        outcomes.append(_judge_text(check.text, items, snapshot))
    if check.absent:
        found = contains_text(items, check.absent)
        boxes = tuple(item.box for item in items if found and contains_text([item], check.absent))
        outcomes.append(CheckOutcome(not found, f"{quoted(check.absent)} is {'' if found else 'not '}visible.", boxes))
    deciding = [outcome for outcome in outcomes if not outcome.holds] or outcomes
    return CheckOutcome(
        all(outcome.holds for outcome in outcomes),
        " ".join(outcome.detail for outcome in deciding) or "The page opened.",
        tuple(box for outcome in deciding for box in outcome.boxes),
    )


def contains_text(items: Sequence[VisibleItem], wanted: str) -> bool:
    """Returns whether the items show the text. `3 results` is not found in `13 results`, nor `active` in `inactive`."""
    with_text = [item for item in items if item.text]
    cased = text_of(item for item in with_text if item.cased)
    return contains(text_of(with_text), wanted) or contains(cased, wanted, re.IGNORECASE)


def contains(text: str, wanted: str, flags: int = 0) -> bool:
    if not (wanted := _normalize(wanted)):
        return False
    pattern = re.escape(wanted)
    if wanted[0].isdecimal():
        pattern = r"(?<!\d)(?<!\d[.,])" + pattern
    elif wanted[0].islower():
        pattern = r"(?<![a-z])" + pattern
    if wanted[-1].isdecimal():
        pattern += r"(?!\d|[.,]\d)"
    return bool(re.search(pattern, _normalize(text), flags))


def _normalize(text: str) -> str:
    """Removes the differences that a reader does not notice, and that pasting introduces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES).split())


def _judge_count(check: Check, snapshot: PageSnapshot, matched: Sequence[str]) -> CheckOutcome:
    visible = sum(map(snapshot.shows, matched))
    if check.count is not None:
        minimum = check.count
        maximum = check.count
        wanted = str(check.count)
    elif check.max is None:
        minimum = 1 if check.min is None else check.min
        maximum = visible
        wanted = f"at least {minimum}"
    else:
        minimum = check.min or 0
        maximum = check.max
        wanted = f"{minimum} to {maximum}"
    detail = f"{visible} of `{check.selector}` can be seen; expected {wanted}."
    if hidden := len(matched) - visible:
        detail += f" {hidden} more {'is' if hidden == 1 else 'are'} in the page,"
        detail += " but hidden, covered, illegible or empty."
    boxes = tuple(snapshot.nodes[key].box for key in matched if key in snapshot.nodes)
    return CheckOutcome(minimum <= visible <= maximum, detail, boxes)


def _judge_text(wanted: str, items: Sequence[VisibleItem], snapshot: PageSnapshot) -> CheckOutcome:
    if contains_text(items, wanted):
        return CheckOutcome(True, f"{quoted(wanted)} is visible.")
    if contains_text(snapshot.items, wanted) and not contains_text(snapshot.seen, wanted):
        boxes = tuple(item.box for item in snapshot.items if contains_text([item], wanted))
        return CheckOutcome(False, f"{quoted(wanted)} is in the page, but cannot be seen.", boxes)
    return CheckOutcome(False, f"{quoted(wanted)} is not visible. What is there reads {quoted(text_of(items), 200)}.")
