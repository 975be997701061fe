"""What accepting a verdict covers: the findings that it showed, for as long as they say what they said then."""

import re
from collections.abc import Sequence

from hub.features.verdicts.models import Acceptance
from hub.proof.report import Report, Result, Verdict, finding_id

MOST_SHOWN = 12
"""Of a verdict's findings, in its message."""
_PASSING_DETAILS = re.compile(
    r"\d+(?:\.\d+)? ?(?:[µnm]?s|sec(?:ond)?s?)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d[\d.,]*|0x[0-9a-f]+|"
    r"(?<=localhost:)\d+|(?<=127\.0\.0\.1:)\d+|/tmp\w+"
)
"""Times, addresses, ports and scratch folders, which differ between two runs that found the same."""


def acceptable(report: Report) -> list[Result]:
    """The findings that could be meant. An app that does not start is not one of them."""
    failures = [result for result in report.problems[:MOST_SHOWN] if result.verdict is Verdict.FAILED]
    return [result for result in failures if result.id != finding_id("gate", result.name)]


def acceptance_of(result: Result, tree: str | None) -> Acceptance:
    return Acceptance(id=result.id, gist=_gist(result), tree=tree)


def outdated_acceptances(report: Report, accepted: Sequence[Acceptance]) -> set[str]:
    """The ids of accepted findings that now say something else: 1 card of 38, where a person agreed to 37."""

    def is_covered(result: Result) -> bool:
        own = [each for each in accepted if each["id"] == result.id]
        return any((report.tree and each["tree"] == report.tree) or each["gist"] == _gist(result) for each in own)

    return {result.id for result in report.checks if result.accepted and not is_covered(result)}


def _gist(result: Result) -> str:
    """A page's finding is its first sentence; the rest quotes surroundings, which may change. A command's is whole."""
    words = result.detail.partition(". ")[0].rstrip(".") if result.route else result.detail
    return finding_id(_PASSING_DETAILS.sub("", words))
