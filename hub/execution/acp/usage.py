"""Works out what one prompt used, from the several ways in which agents report it."""

from dataclasses import replace
from itertools import product

from hub.execution.acp.lenient_json import Json, get_amount, get_dict
from hub.execution.runner.turns import Usage


def with_cost(usage: Usage, dollars: float | None) -> Usage:
    return usage if dollars is None else replace(usage, cost_usd=round((usage.cost_usd or 0) + dollars, 10))


def with_model_call(usage: Usage, update: Json) -> Usage:
    """Adds the tokens of one model call, which Qwen reports on a chunk of the answer."""
    if not (report := get_dict(update, "_meta", "usage")):
        return usage
    return replace(
        usage,
        input_tokens=(usage.input_tokens or 0) + (_sum(report, "inputTokens") or 0),
        output_tokens=(usage.output_tokens or 0) + (_sum(report, "outputTokens") or 0),
        cached_tokens=usage.cached_tokens + (_sum(report, "cachedReadTokens") or 0),
    )


def with_result(usage: Usage, result: Json) -> Usage:
    """Replaces the token counts with those in the prompt's result. Cached tokens are input, and thoughts are output."""
    report = get_dict(result, "usage") or get_dict(result, "_meta", "quota", "token_count")
    with_cache = _sum(report, "inputTokens", "input_tokens", "cachedReadTokens", "cachedWriteTokens")
    with_thoughts = _sum(report, "outputTokens", "output_tokens", "thoughtTokens")
    if with_cache is None and with_thoughts is None:
        return usage
    # Some agents have counted the cached tokens or the thoughts in already, which their total shows.
    readings = list(product((with_cache, _sum(report, "inputTokens")), (with_thoughts, _sum(report, "outputTokens"))))
    total = _sum(report, "totalTokens")
    read, written = next((pair for pair in readings if sum(filter(None, pair)) == total), readings[0])
    return replace(
        usage,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=_sum(report, "cachedReadTokens") or 0,
        cache_write_tokens=_sum(report, "cachedWriteTokens") or 0,
    )


def _sum(report: Json, *keys: str) -> int | None:
    counts = [count for key in keys if (count := get_amount(report, key)) is not None]
    return int(sum(counts)) if counts else None
