"""Programs keep working."""

from tests.promises.surface import breaks, current, released


async def test_nothing_that_was_offered_is_gone_and_what_is_new_is_noted(office):
    lines = await current(office)
    assert breaks(released(), lines) == []
    assert lines == released(), "Run `make promises`."


def test_a_removal_or_a_new_demand_is_a_break_and_an_addition_is_none():
    old = {"tool a", "tool a > x", "tool a > x is required"}
    assert breaks(old, {"tool a"}) == ["gone: tool a > x"]
    assert breaks(old, old | {"tool a > y", "tool a > y is required"}) == ["new demand: tool a > y is required"]
    assert breaks(old, {"tool a", "tool a > x", "tool a > y", "tool b", "tool b > z", "tool b > z is required"}) == []
