"""What the thread is told when its agent is slow, forgetful, limited or gone."""

import pytest

from hub.store.models import Turn
from hub.testing import SkippingClock
from tests.kit.scripts import script


@pytest.mark.parametrize(
    ("step", "sentence"),
    [
        ({"error": "Authentication required", "code": -32000}, "is signed out (Authentication required): sign in"),
        ({"error": "429 rate limit exceeded"}, "try again later, or use `!agent`"),
        ({"exit": 7}, "stopped unexpectedly (exit code 7): send the message again"),
        ({"stop": "refusal"}, "The agent refused this request."),
        ({"stop": "max_tokens"}, "reached its own limit"),
    ],
    ids=["signed out", "rate-limited", "dead", "refusing", "cut short"],
)
async def test_a_failure_is_said_once_with_the_cure_and_later_messages_work(office, step, sentence):
    chat = office.chat()
    office.rules(("first$", [{"say": "Begun."}, step]))
    async with office.running():
        answer = await chat.ask("first")
        assert answer.startswith("Begun.\n\n") and answer.count(sentence) == 1 and answer.count("\n") == 2
        assert [message["status"] != "completed" for message in await chat.messages()] == [True]
        assert await chat.ask("second") == "echo: second"
    assert len(office.prompts) == 2


async def test_a_missing_agent_is_named(office):
    office.agent["command"] = ["no-such-agent"]
    async with office.running():
        assert "is not installed (`no-such-agent` was not found)" in await office.chat().ask("hello")
        assert "is not installed" in await office.chat().ask("!status")


async def test_with_no_agent_at_all_the_hub_starts_and_says_how_to_get_one(office, monkeypatch):
    del office.settings["agents"]
    monkeypatch.setattr("hub.settings.loading.shutil.which", lambda program: None)
    async with office.running():
        for text in ("hello", "!agent", "!status"):
            assert "npm install" in await office.chat().ask(text)


@pytest.mark.parametrize("complaint", ["Prompt is too long", "Session not found", "Could not process image"])
async def test_a_session_that_cannot_go_on_is_replaced_once_with_a_hand_over(office, complaint):
    chat = office.chat()
    office.rules(("(?s)^(?!.*hand-over).*second$", [{"say": "Taken back."}, {"error": complaint}]))
    async with office.running():
        await chat.ask("the word is quince")
        text, note = (await chat.ask("second")).split("\n\n")
        assert text == "echo: second" and "fresh" in note
        assert await chat.ask("third") == "echo: third"
    first, _, again, third = office.requests()
    assert "quince" in again["prompt"] and "quince" not in third["prompt"]
    assert first["session"] != again["session"] == third["session"]


async def test_a_request_that_fills_even_a_fresh_context_is_not_tried_for_ever(office):
    async with office.running():
        assert "has filled its context" in await office.chat().ask(script({"error": "Prompt is too long"}))
    assert len(office.prompts) == 2


async def test_the_fallback_takes_over_for_a_while(office):
    chat, clock = office.chat(), SkippingClock()
    office.add_agent("spare", {"say": "From the spare."})
    office.agent["fallback"] = "spare"
    office.rules(("", [{"error": "Usage limit reached"}]))
    async with office.running(clock):
        for _ in range(2):
            text, note = (await chat.ask("hello")).split("\n\n")
            assert text == "From the spare." and "`spare` took over" in note
        assert len(office.prompts) == 3

        office.rules()
        clock.skip(601)
        assert await chat.ask("and now?") == "echo: and now?"
    assert "From the spare." in office.prompts[-1]


@pytest.mark.parametrize("remember", ["resume", "load", "neither"])
async def test_after_a_restart_a_session_resumes_through_the_agent_or_from_the_transcript(office, remember):
    chat = office.chat()
    office.agent["command"] += ["--remember", remember]
    async with office.running():
        await chat.ask("the word is quince")
    async with office.running():
        answer = await chat.ask("which word?")
        assert len(await chat.messages()) == 2
    first, second = office.requests()
    if remember == "neither":
        assert answer.startswith("echo: which word?\n\n") and "hand-over" in answer
        assert "the word is quince" in second["prompt"]
    else:
        assert (answer, second["session"]) == ("echo: which word?", first["session"])
        assert "quince" not in second["prompt"]


async def test_a_silent_tool_shows_that_work_goes_on(office):
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock):
        sent = await chat.say(script({"tool": "make", "status": "in_progress"}, {"wait_for": "go"}, {"say": "Built."}))
        await chat.wait_for("⏳ make")
        clock.skip(601)
        await chat.wait_for("⏳ make · 10m")
        (office.shop / "go").touch()
        assert await chat.answer(sent) == "Built."


async def test_five_megabytes_on_each_stream_complete_the_turn(office):
    async with office.running():
        await office.chat().ask(script({"stderr": "noise", "times": 10**6}, {"say": "word ", "times": 10**6}))
        turn = await Turn.get()
    assert (turn.status, len(turn.answer)) == ("completed", 5 * 10**6)


async def test_a_hand_over_that_met_a_signed_out_agent_is_given_again(office):
    chat = office.chat()
    office.add_agent("first")
    async with office.running():
        await chat.ask("!agent first")
        await chat.ask("the word is quince")
        await chat.ask("!agent scripted")
        office.rules(("", [{"error": "Authentication required"}]))
        assert "is signed out" in await chat.ask("which word?")
        office.rules()
        assert await chat.ask("and now?") == "echo: and now?"
    assert "the word is quince" in office.prompts[-1]
