"""The counts and texts that a check declares."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hub.proof.checks import Check
from hub.proof.report import Verdict
from hub.proof.scene import Box, Scene, VisibleItem, quoted, text_of

_LOOK_ALIKES = str.maketrans("‘’“”\u2011", "''\"\"-", "\u200b\u200c\u200d\u2060\u00ad\ufeff")


@dataclass(frozen=True)
class CheckOutcome:
    holds: bool
    detail: str
    boxes: tuple[Box, ...] = ()
    limit: str | None = None
    """The limit that kept the gate from making sure of a check that seems to hold."""
    unmeasured: tuple[str, ...] | None = None
    """If it holds only thanks to marks that were judged by their style alone, the keys of those that may matter."""

    @property
    def verdict(self) -> Verdict:
        if not self.holds:
            return Verdict.FAILED
        return Verdict.BLOCKED if self.limit else Verdict.PASSED


def judge_check(check: Check, scene: Scene, matched: Sequence[str]) -> CheckOutcome:
    """`matched` has the keys of the elements that its selector matches."""
    outcome = _judge(check, scene, matched)
    if not (outcome.holds and scene.estimated) or _judge(check, scene.measured, matched).holds:
        return outcome
    marks = [mark for key in matched for mark in scene.inside(key)] if check.selector else scene.marks
    wanted = _plain(check.text or "").casefold()
    texts = ((mark.key, _plain(mark.text).casefold()) for mark in marks if mark.estimated)
    return replace(outcome, unmeasured=tuple(key for key, text in texts if wanted in text or text in wanted))


def _judge(check: Check, scene: Scene, matched: Sequence[str]) -> CheckOutcome:
    marks = [mark for key in matched for mark in scene.seen_inside(key)] if check.selector else list(scene.seen)
    outcomes = []
    if check.selector and not (check.absent and (check.count, check.min, check.max) == (None, None, None)):
        outcomes.append(_count(check, scene, matched))
    if check.text:
        outcomes.append(_text(check.text, marks, scene))
    if check.absent:
        found = says(marks, check.absent)
        boxes = tuple(mark.box for mark in marks if found and says([mark], check.absent))
        outcomes.append(CheckOutcome(not found, f"{quoted(check.absent)} is {'' if found else 'not '}visible.", boxes))
    deciding = [outcome for outcome in outcomes if not outcome.holds] or outcomes
    return CheckOutcome(
        all(outcome.holds for outcome in outcomes),
        " ".join(outcome.detail for outcome in deciding) or "The page opened.",
        tuple(box for outcome in deciding for box in outcome.boxes),
    )


def says(marks: Sequence[VisibleItem], wanted: str) -> bool:
    """`3 results` is not found in `13 results`, nor `active` in `inactive`."""
    worded = [mark for mark in marks if mark.text]
    cased = text_of(mark for mark in worded if mark.cased)
    return contains(text_of(worded), wanted) or contains(cased, wanted, re.IGNORECASE)


def contains(text: str, wanted: str, flags: int = 0) -> bool:
    if not (wanted := _plain(wanted)):
        return False
    start = r"(?<!\d)(?<!\d[.,])" if wanted[0].isdecimal() else r"(?<![a-z])" if wanted[0].islower() else ""
    pattern = start + re.escape(wanted) + (r"(?!\d|[.,]\d)" if wanted[-1].isdecimal() else "")
    return bool(re.search(pattern, _plain(text), flags))


def _plain(text: str) -> str:
    """Without the differences that a reader does not notice, and that pasting brings along."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES).split())


def _count(check: Check, scene: Scene, matched: Sequence[str]) -> CheckOutcome:
    visible = sum(map(scene.shows, matched))
    if check.count is not None:
        least = check.count
        most = check.count
        wanted = str(check.count)
    else:
        least = check.min if check.min is not None else int(check.max is None)
        most = visible if check.max is None else check.max
        wanted = f"at least {least}" if check.max is None else f"{least} to {most}"
    detail = f"{visible} of `{check.selector}` can be seen; expected {wanted}."
    if hidden := len(matched) - visible:
        detail += f" {hidden} more {'is' if hidden == 1 else 'are'} in the page,"
        detail += " but hidden, covered, illegible or empty."
    boxes = tuple(scene.nodes[key].box for key in matched if key in scene.nodes)
    return CheckOutcome(least <= visible <= most, detail, boxes)


def _text(wanted: str, marks: Sequence[VisibleItem], scene: Scene) -> CheckOutcome:
    if says(marks, wanted):
        return CheckOutcome(True, f"{quoted(wanted)} is visible.")
    if says(scene.marks, wanted) and not says(scene.seen, wanted):
        boxes = tuple(mark.box for mark in scene.marks if says([mark], wanted))
        return CheckOutcome(False, f"{quoted(wanted)} is in the page, but cannot be seen.", boxes)
    return CheckOutcome(False, f"{quoted(wanted)} is not visible. What is there reads {quoted(text_of(marks), 200)}.")
