"""A real `nightdesk up`, ended with `kill -9` or a signal and started again."""

import re
import signal
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, closing

import psutil
import pytest

from tests.kit.platforms import PLATFORMS
from tests.kit.scripts import script
from tests.kit.waiting import until


@pytest.fixture
async def platforms(office):
    async with AsyncExitStack() as stack:
        started = [await stack.enter_async_context(fake()) for fake in PLATFORMS]
        for platform in started:
            office.connect(platform)
        yield started


async def all_delivered(office):
    def idle():
        with closing(sqlite3.connect(f"file:{office.home.database}?mode=ro", uri=True)) as database:
            return not database.execute(
                "SELECT 1 FROM inbox WHERE NOT handled UNION SELECT 1 FROM turns WHERE finished_at IS NULL "
                "UNION SELECT 1 FROM outbox WHERE state != 'delivered'"
            ).fetchall()

    await until(idle, describe=lambda: office.output)


def texts(platform, said):
    """A kill may leave a placeholder on Telegram, which cannot be asked whether it took a post."""
    return [shown.text for shown in platform.replies(said) if (platform.kind, shown.text) != ("telegram", "…")]


async def test_twenty_in_flight_and_five_while_down_are_each_answered_once(office, platforms):
    office.agent |= {"shared": True, "max_turns": 45}
    office.rules(("", [{"say": "Half an answer"}, {"sleep": 600}]))
    asked = {}

    async def ask(numbers):
        for number in numbers:
            for platform in platforms:
                question = f"{platform.kind} question {number}"
                asked[question] = platform, await platform.mention(question, room=number % 2)

    async with office.process():
        await ask(range(15))
        await office.prompted(45)
        await until(lambda: all(platform.shown for platform in platforms))
        # These are caught on their way in: not yet heard, stored, or queued.
        await ask(range(15, 20))
    await ask(range(20, 25))

    office.rules()
    async with office.process():
        for question, (platform, said) in asked.items():
            await platform.wait_for(said, f"echo: {question}")
        await all_delivered(office)
    assert {question: texts(*where) for question, where in asked.items()} == {q: [f"echo: {q}"] for q in asked}
    assert max(Counter(office.asked).values()) == 2
    assert not [violation for platform in platforms for violation in platform.violations]


async def test_a_kill_after_the_platform_took_a_post_and_before_the_hub_heard_so(office, platforms):
    """Once for a reply that is final, and once for the first draft of an answer."""
    office.agent["shared"] = True
    office.settings["hooks"] = [{"match": "^ping$", "reply": "pong"}]
    office.rules(("", [{"say": "Half an answer"}, {"sleep": 600}]))
    asked = []
    async with office.process():
        for platform in platforms:
            for question, answer in (("ping", "pong"), ("why?", "echo: why?")):
                hold = platform.hold_next_post()
                asked.append((platform, await platform.mention(question), answer, hold))
                await until(hold.taken.is_set)
        await office.prompted(3)
    for *_, hold in asked:
        hold.release.set()

    office.rules()
    async with office.process():
        await all_delivered(office)
    assert [texts(platform, said) for platform, said, *_ in asked] == [[answer] for _, _, answer, _ in asked]


async def test_queued_follow_ups_and_a_new_message_run_in_order_behind_the_recovery(office):
    chat = office.chat()
    office.rules(("first$", [{"tool": "Drop the table", "status": "in_progress"}, {"sleep": 600}]))
    async with office.process():
        sent = [await chat.say(text) for text in ("first", "second", "third")]
        await chat.wait_for("Drop the table")
        [killed] = office.requests()
    await until(lambda: not psutil.pid_exists(killed["pid"]) or psutil.Process(killed["pid"]).status() == "zombie")

    office.rules(("first$", [{"wait_for": "go"}, {"say": "Recovered."}]))
    async with office.process():
        sent.append(await chat.say("fourth"))
        await office.prompted(2)
        assert "2. third" in await chat.ask("!queue")
        assert len(office.prompts) == 2
        (office.shop / "go").touch()
        assert [await chat.answer(each) for each in sent] == [
            "Recovered.",
            "echo: second",
            "echo: third",
            "echo: fourth",
        ]
    recovery, *later = office.requests()[1:]
    assert re.search(r"interrupted.*Drop the table.*Look at the present state", recovery["prompt"], re.S)
    assert office.asked[2:] == ["second", "third", "fourth"]
    assert {(each["pid"], each["session"]) for each in later} == {(recovery["pid"], killed["session"])}


async def test_a_turn_that_takes_the_hub_down_each_time_stops_after_two_recoveries(office):
    chat = office.chat()
    for attempt in (1, 2, 3):
        async with office.process():
            if attempt == 1:
                fatal, following = await chat.say(script({"sleep": 600})), await chat.say("next")
            await office.prompted(attempt)
    async with office.process():
        assert "went down 3 times" in await chat.answer(fatal)
        assert await chat.answer(following) == "echo: next"
    assert len(office.prompts) == 4
    assert "interrupted" not in office.prompts[1]


async def test_sigterm_ends_the_agent_and_the_turn_goes_on_at_the_next_start(office):
    chat = office.chat()
    office.rules(("", [{"say": "Half an answer"}, {"sleep": 600}]))
    async with office.process() as hub:
        sent = await chat.say("why?")
        await chat.wait_for("Half an answer")

        code, _, errors = await office.command("up")
        assert code != 0 and "Another hub is already running" in errors and "Traceback" not in errors

        hub.send_signal(signal.SIGTERM)
        assert await hub.wait() == 0
    assert "Traceback" not in office.output
    assert not psutil.pid_exists(office.requests()[0]["pid"])
    office.rules()
    async with office.running():
        assert await chat.answer(sent) == "echo: why?"
