"""A real `nightdesk up`, ended with `kill -9` or a signal and started again."""

import re
import signal

import psutil
import pytest

from hub.testing import until
from tests.kit.chaos import all_platforms, open_work
from tests.kit.scripts import script


@pytest.fixture
async def platforms(office):
    async with all_platforms(office) as started:
        yield started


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
        await until(lambda: not open_work(office), describe=lambda: office.output)
    assert [platform.texts(said) for platform, said, *_ in asked] == [[answer] for _, _, answer, _ in asked]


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
