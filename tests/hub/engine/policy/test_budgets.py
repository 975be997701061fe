"""Each cap, with its warning and its stop."""

import asyncio
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from hub.core.address import Address
from hub.core.turns import Asker
from hub.engine.extension_points import BUDGET_CAPS
from hub.engine.feature import Feature
from hub.engine.policy.budgets import Cap
from hub.engine.policy.spending import turns_since
from hub.store.models import Turn
from hub.testing import SkippingClock, until
from tests.kit.scripts import script

DAY = 86400
FOR_EVER = {"wait_for": "never"}


@pytest.fixture
def clock():
    """Just after a midnight, so that no test runs into the next day."""
    clock = SkippingClock()
    clock.skip(DAY - clock.now().timestamp() % DAY + 60)
    return clock


def spend(dollars, *more):
    return script({"say": "Done."}, {"usage": {"cost": dollars}}, *more)


@pytest.mark.parametrize("key", ["budget.daily_usd", "workspaces.shop.daily_usd"])
async def test_a_daily_cap_warns_once_stops_and_lifts_the_next_day(office, clock, key):
    (office.settings.setdefault("budget", {}) if key.startswith("budget") else office.workspace)["daily_usd"] = 1
    async with office.running(clock):
        chat = office.chat()
        assert await chat.ask(spend(0.7)) == "Done."
        assert "80% of the daily budget" in await chat.ask(spend(0.1))
        assert await chat.ask(spend(0.1)) == "Done."
        assert f"used up ($1.00 of $1.00). Work can go on tomorrow, or once `{key}`" in await chat.ask(
            spend(0.1, FOR_EVER)
        )
        assert "used up" in await office.chat("other").ask("anything")
        assert len(office.prompts) == 4
        clock.skip(DAY)
        assert await chat.ask(spend(0.1)) == "Done."


async def test_one_workspaces_cap_leaves_another_alone(office, clock):
    office.workspace["daily_usd"] = 1
    office.settings["workspaces"]["lab"] = {"daily_usd": 1}
    async with office.running(clock):
        assert "used up" in await office.chat().ask(spend(2))
        await office.chat().ask("!workspace lab")
        assert await office.chat().ask(spend(0.1)) == "Done."


async def test_a_turns_money_cap(office):
    office.settings["budget"] = {"turn_usd": 1}
    async with office.running() as hub:
        answer = await office.chat().ask(spend(0.8, {"usage": {"cost": 0.3}}, FOR_EVER))
        assert "80% of this turn's budget" in answer
        assert "Stopped: this turn's budget is used up ($1.10 of $1.00)" in answer
        assert await office.chat().ask(spend(0.1)) == "Done."

        asker = Asker("nothing left", Address("web", "other"))
        await hub.queue.submit(await hub.sessions.open(asker), asker, "work", max_usd=0)
        await office.chat("other").wait_for("used up")
        assert len(office.prompts) == 2


async def test_a_turns_time_cap(office, clock):
    office.settings["budget"] = {"turn_time": "100m"}
    async with office.running(clock):
        chat = office.chat()
        sent = await chat.say(script({"say": "Begun."}, FOR_EVER))
        await chat.wait_for("Begun.")
        clock.skip(80 * 60)
        await chat.wait_for("80% of its time budget of 1h 40m")
        clock.skip(20 * 60)
        assert "reached its time limit" in await chat.answer(sent)
        assert await Turn.filter(status="stopped", reason="time").count() == 1


async def test_the_cap_on_turns_holds_for_a_burst(office, clock):
    office.settings["budget"] = {"daily_turns": 5}
    async with office.running(clock):
        chats = [office.chat(f"chat{number}") for number in range(7)]
        asking = asyncio.gather(*(chat.ask(script({"wait_for": "go"}, {"say": "Done."})) for chat in chats))

        async def two_are_stopped():
            return await Turn.filter(reason="budget").count() == 2

        await until(two_are_stopped)
        (office.shop / "go").touch()
        answers = await asking
    assert [sum(words in answer for answer in answers) for words in ("Done.", "80%", "used up")] == [5, 1, 2]


async def test_a_features_own_cap_stops_a_turn(office):
    async def campaign(run):
        return [Cap("the campaign's budget", 20, 20, "Raise it.")]

    feature = Feature(name="capped", extensions=[BUDGET_CAPS.add(campaign)])
    async with office.running(built=lambda hub: hub.install(feature)):
        assert (
            await office.chat().ask("go") == "Stopped: the campaign's budget is used up ($20.00 of $20.00). Raise it."
        )


async def test_tokens_are_priced_from_the_settings_and_cost_shows_the_totals(office, clock):
    office.settings |= {"budget": {"daily_usd": 50}}
    tokens = script({"say": "Done."}, {"usage": {"input": 200_000, "output": 10_000}})
    async with office.running(clock):
        assert "only time and turn caps apply" in await office.chat().ask(tokens)
        assert await office.chat().ask(tokens) == "Done."
    office.agent["price"] = {"input": 3, "output": 15}
    async with office.running(clock):
        assert await office.chat("other").ask(tokens) == "Done."
        day = "$0.75, 3 turns, 600,000 tokens in and 30,000 out, no cost reported for 2 turns."
        assert (await office.chat("other").ask("!cost")).splitlines() == [
            "- This session: $0.75, 1 turn, 200,000 tokens in and 10,000 out.",
            f"- Today: {day} The cap is $50.00.",
            f"- This month: {day}",
        ]
        await Turn.all().update(started_at=datetime.fromisoformat("2027-01-03T23:30:00+00:00"))
        zones = ("Europe/Berlin", "UTC")
        assert [await turns_since(date(2027, 1, 4), ZoneInfo(zone)).count() for zone in zones] == [3, 0]


async def test_a_person_past_the_rate_limit_can_still_stop(office, clock):
    office.settings |= {"budget": {"messages_per_minute": 1}, "hooks": [{"match": "ping", "reply": "pong"}]}
    async with office.running(clock):
        chat = office.chat()
        assert await chat.ask("ping") == "pong"
        assert "your rate limit is 1 a minute" in await office.chat("other").ask("ping")
        assert "rate limit" not in await chat.ask("!stop")
        clock.skip(60)
        assert await chat.ask("ping") == "pong"
