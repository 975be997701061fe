"""What `!cost` says after the hub has been stopped or killed."""

import pytest

from hub.testing import until

DONE = {"say": "Done."}


def total(dollars):
    """The agent's running total, whatever it reported before."""
    return {"update": {"sessionUpdate": "usage_update", "cost": {"amount": dollars, "currency": "USD"}}}


async def session_cost(office):
    return (await office.chat().ask("!cost")).splitlines()[0]


@pytest.mark.parametrize("repeat", [5, 3], ids=["the counter goes on", "the counter starts again"])
async def test_a_killed_turn_and_its_repeat_are_each_counted_once(office, repeat):
    office.rules(("", [total(2), {"wait_for": "never"}]))
    async with office.process():
        sent = await office.chat().say("work")
        await until(lambda: office.sql("SELECT id FROM turns WHERE cost_usd = 2"))
    office.rules(("", [total(repeat), DONE]))
    async with office.process():
        await office.chat().answer(sent)
        assert "$5.00" in await session_cost(office)


@pytest.mark.parametrize("second", [2.5, 1.5], ids=["the counter goes on", "the counter starts again"])
async def test_turns_before_and_after_a_restart_add_up(office, second):
    for reported in (1, second):
        office.rules(("", [total(reported), {"usage": {"input": 100, "output": 10}}, DONE]))
        async with office.running():
            await office.chat().ask("work")
            said = await session_cost(office)
    assert "$2.50, 2 turns, 200 tokens in and 20 out" in said


@pytest.mark.parametrize(("rates", "cost"), [({}, "$10.00"), ({"cached": 1, "cache_write": 12}, "$3.00")])
async def test_cached_tokens_have_their_own_price(office, rates, cost):
    office.agent["price"] = {"input": 10, "output": 50, **rates}
    usage = {"inputTokens": 100_000, "cachedReadTokens": 800_000, "cachedWriteTokens": 100_000, "outputTokens": 0}
    office.rules(("", [DONE, {"stop": "end_turn", "usage": usage}]))
    async with office.running():
        await office.chat().ask("work")
        assert f"{cost}, 1 turn, 1,000,000 tokens in" in await session_cost(office)
