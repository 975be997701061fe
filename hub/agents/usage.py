"""What one prompt used, from the several ways in which agents report it."""

from dataclasses import replace

from hub.agents import loose
from hub.agents.loose import Json
from hub.runners.turns import Usage


class RunningCost:
    """ACP reports a session's cost as a running total."""

    def __init__(self, total: float = 0) -> None:
        self.total = total

    def advance(self, update: Json) -> float | None:
        """The dollars spent since the last report. A total that fell has restarted from zero."""
        total = loose.amount(update, "cost", "amount")
        if total is None or loose.text(update, "cost", "currency").upper() not in ("USD", ""):
            return None
        spent = total - self.total if total >= self.total else total
        self.total = total
        return spent


def with_cost(usage: Usage, dollars: float | None) -> Usage:
    return usage if dollars is None else replace(usage, cost_usd=round((usage.cost_usd or 0) + dollars, 10))


def with_model_call(usage: Usage, update: Json) -> Usage:
    """Qwen reports each call of its model on a chunk of the answer."""
    if not (report := loose.table(update, "_meta", "usage")):
        return usage
    read = (usage.input_tokens or 0) + (_sum(report, "inputTokens") or 0)
    written = (usage.output_tokens or 0) + (_sum(report, "outputTokens") or 0)
    return replace(usage, input_tokens=read, output_tokens=written)


def with_result(usage: Usage, result: Json) -> Usage:
    """The prompt's answer has the last word on tokens. Cached ones count as input, and thoughts as output."""
    report = loose.table(result, "usage") or loose.table(result, "_meta", "quota", "token_count")
    read = _sum(report, "inputTokens", "input_tokens", "cachedReadTokens", "cachedWriteTokens")
    written = _sum(report, "outputTokens", "output_tokens", "thoughtTokens")
    if read is None and written is None:
        return usage
    # Some agents have counted those in already, which their total shows.
    if _sum(report, "totalTokens") == _sum(report, "inputTokens", "outputTokens") is not None:
        read, written = _sum(report, "inputTokens"), _sum(report, "outputTokens")
    return replace(usage, input_tokens=read, output_tokens=written)


def _sum(report: Json, *keys: str) -> int | None:
    counts = [count for key in keys if (count := loose.amount(report, key)) is not None]
    return int(sum(counts)) if counts else None
