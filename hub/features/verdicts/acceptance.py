"""What accepting a verdict covers: the findings that it showed, for as long as they say what they said then."""

import re
from collections.abc import Sequence

from hub.features.verdicts.models import Acceptance
from hub.proof.report import Report, Result, Verdict, finding_id

MOST_SHOWN = 12
"""How many findings a verdict's message shows. Only those can be accepted."""
_VOLATILE_DETAILS = re.compile(
    r"\d+(?:\.\d+)? ?(?:[µnm]?s|sec(?:ond)?s?)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d[\d.,]*|0x[0-9a-f]+|"
    r"(?<=localhost:)\d+|(?<=127\.0\.0\.1:)\d+|/tmp\w+"
)
"""Times, addresses, ports and scratch folders, which differ between two runs that found the same."""


def acceptable(report: Report) -> list[Result]:
    """The failures that a person could accept as intended. The gate's own, such as a failed start, are left out."""
    failures = [result for result in report.problems[:MOST_SHOWN] if result.verdict is Verdict.FAILED]
    return [result for result in failures if result.id != finding_id("gate", result.name)]


def acceptance_of(result: Result, tree: str | None) -> Acceptance:
    return Acceptance(id=result.id, gist=_digest(result), tree=tree)


def outdated_acceptances(report: Report, accepted: Sequence[Acceptance]) -> set[str]:
    """The ids of accepted findings that now say something else, such as "1 of 38 cards" where 37 were accepted."""
    return {
        result.id
        for result in report.checks
        if result.accepted and not any(_covers(acceptance, result, report.tree) for acceptance in accepted)
    }


def _covers(acceptance: Acceptance, result: Result, tree: str | None) -> bool:
    if acceptance["id"] != result.id:
        return False
    is_same_tree = bool(tree) and acceptance["tree"] == tree
    return is_same_tree or acceptance["gist"] == _digest(result)


def _digest(result: Result) -> str:
    """A hash of what a finding says.

    For a page only the first sentence counts, as the rest quotes nearby text that may change. For a command all does.
    """
    words = result.detail.partition(". ")[0].rstrip(".") if result.route else result.detail
    return finding_id(_VOLATILE_DETAILS.sub("", words))
