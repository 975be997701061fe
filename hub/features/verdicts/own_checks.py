"""What the agent's own calls of the `verify` tool found, so that its claim cannot hide a failure from the thread."""

from dataclasses import dataclass

from hub.core.markup import code_block, counted, literal, shorten
from hub.proof.report import Report, Result, Verdict

_MOST_SHOWN = 5
_LONGEST_DETAIL = 500


@dataclass(frozen=True)
class _Failure:
    result: Result
    tree: str | None


class OwnChecks:
    """The checks that failed or could not run in one turn, and have not passed since."""

    def __init__(self) -> None:
        self._failures: dict[str, _Failure] = {}
        self._error = ""

    def record(self, report: Report) -> None:
        """The report must be masked already."""
        self._error = ""
        if report.verdict is Verdict.PASSED:
            # A gate that could not run has run now.
            self._failures = {
                name: failure for name, failure in self._failures.items() if failure.result.verdict is Verdict.FAILED
            }
        for result in report.checks:
            if result.verdict is Verdict.PASSED:
                self._failures.pop(result.name, None)
        for result in report.problems:
            if result.verdict is not Verdict.UNKNOWN:
                self._failures[result.name] = _Failure(result, report.tree)

    def record_error(self, markdown: str) -> None:
        """For a call that ended in an error, and so checked nothing."""
        self._error = markdown

    def describe_failures(self) -> str:
        """For a turn that changed nothing. Empty if there is no failure to tell of."""
        if results := [failure.result for failure in self._failures.values()]:
            return f"The agent's own run of the checks failed:\n{_listed(results)}"
        return f"The agent's own run of the checks failed: {self._error}" if self._error else ""

    def warning(self, report: Report) -> str:
        """For a verdict that passes a tree on which a check of the agent's own did not."""
        passed = {result.name for result in report.checks}
        results = [
            failure.result
            for name, failure in self._failures.items()
            if failure.tree == report.tree and failure.result.verdict is Verdict.FAILED and name not in passed
        ]
        if report.verdict is not Verdict.PASSED or not results:
            return ""
        names = "; ".join(literal(shorten(result.name, 150)) for result in results[:_MOST_SHOWN])
        return f"⚠️ The agent tried checks of its own that do not hold on this tree, and left them out: {names}."


def _listed(results: list[Result]) -> str:
    lines = []
    for result in results[:_MOST_SHOWN]:
        lines.append(f"- **{literal(shorten(result.name, 150))}**")
        if detail := result.detail.strip():
            lines.append(code_block(detail[:_LONGEST_DETAIL]))
    if len(results) > _MOST_SHOWN:
        lines.append(f"- And {counted(len(results) - _MOST_SHOWN, 'other')}.")
    return "\n".join(lines)
