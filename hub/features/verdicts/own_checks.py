"""What the agent's own calls of the `verify` tool found, so that its claim cannot hide a failure from the thread."""

from dataclasses import dataclass

from hub.core.markup import code_block, counted, literal, shorten
from hub.proof.report import Report, Result, Verdict

_MOST_SHOWN = 5
_LONGEST_DETAIL = 500


@dataclass(frozen=True)
class _Failure:
    """A check that did not pass, and the tree that it ran on."""

    result: Result
    tree: str | None


class OwnChecks:
    """Remembers the checks that failed or could not run in one turn, and have not passed since."""

    def __init__(self) -> None:
        self._failures: dict[str, _Failure] = {}
        self._error = ""

    def record(self, report: Report) -> None:
        """Takes in one run of the `verify` tool. Secrets must be masked in the report already."""
        self._error = ""
        if report.verdict is Verdict.PASSED:
            # A pass shows that whatever blocked an earlier run is gone. Only real failures are kept.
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
        """Takes in a call of the tool that ended in an error, and so checked nothing."""
        self._error = markdown

    def describe_failures(self) -> str:
        """Explains why a turn that changed nothing has failed. It is empty if nothing failed."""
        if results := [failure.result for failure in self._failures.values()]:
            return f"The agent's own run of the checks failed:\n{_bullet_list(results)}"
        return f"The agent's own run of the checks failed: {self._error}" if self._error else ""

    def warning(self, report: Report) -> str:
        """A remark for a verdict that passes a tree on which one of the agent's own checks failed."""
        if report.verdict is not Verdict.PASSED:
            return ""
        passed = {result.name for result in report.checks}
        results = [
            failure.result
            for name, failure in self._failures.items()
            if failure.tree == report.tree and failure.result.verdict is Verdict.FAILED and name not in passed
        ]
        if not results:
            return ""
        names = "; ".join(literal(shorten(result.name, 150)) for result in results[:_MOST_SHOWN])
        return f"⚠️ The agent tried checks of its own that do not hold on this tree, and left them out: {names}."


def _bullet_list(results: list[Result]) -> str:
    lines = []
    for result in results[:_MOST_SHOWN]:
        lines.append(f"- **{literal(shorten(result.name, 150))}**")
        if detail := result.detail.strip():
            lines.append(code_block(detail[:_LONGEST_DETAIL]))
    if len(results) > _MOST_SHOWN:
        lines.append(f"- And {counted(len(results) - _MOST_SHOWN, 'other')}.")
    return "\n".join(lines)
