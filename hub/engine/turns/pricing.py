"""The cost of a prompt whose agent reports tokens and no money."""

from hub.execution.runner.turns import Usage
from hub.settings.work import Price


def cost_in_usd(usage: Usage, price: Price) -> float:
    """Returns what the tokens cost, in dollars. Prices are per million tokens."""
    cached_price = price.input if price.cached is None else price.cached
    cache_write_price = price.input if price.cache_write is None else price.cache_write
    uncached = max(0, (usage.input_tokens or 0) - usage.cached_tokens - usage.cache_write_tokens)
    millionths = uncached * price.input + (usage.output_tokens or 0) * price.output
    millionths += usage.cached_tokens * cached_price
    millionths += usage.cache_write_tokens * cache_write_price
    return millionths / 1e6
