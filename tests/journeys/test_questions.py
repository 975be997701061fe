"""An agent's question goes to a person, with its real options."""

import json
import re

import pytest

from hub.core.turns import Role
from hub.store.models import Approval, InboxRow, Turn
from hub.testing import SkippingClock, until
from tests.fakes.telegram import FakeTelegram
from tests.journeys.test_every_platform import tell_bot
from tests.kit.platforms import ALL_PLATFORMS
from tests.kit.scripts import script

LABELS = {"drop": "Drop the old table", "rename": "Rename it", "keep": "Switch to the new one"}
OPTIONS = [{"optionId": f"picked: {name}", "name": label, "kind": "allow_once"} for name, label in LABELS.items()]
TABLE = {"ask": {"title": "What about the old table?"}, "options": OPTIONS}


def titled(*labels):
    return [{"const": label.lower(), "title": label, "description": f"About {label}"} for label in labels]


def form(message="Please answer.", required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"request": "elicitation/create", "params": {"mode": "form", "message": message, "requestedSchema": schema}}


async def result(chat, sent):
    """What the agent got for its form."""
    await chat.answer(sent)
    return json.loads((await Turn.all().order_by("-id").first()).answer)["result"]


async def handled(count):
    async def are_handled():
        return await InboxRow.filter(handled=True).count() == count

    await until(are_handled)


@pytest.mark.parametrize("mode", ["careful", "standard", "trusted"])
async def test_three_ways_to_allow_are_a_question_in_every_mode(office, mode):
    office.workspace["mode"] = mode
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script(TABLE))
        card = await chat.wait_for("The agent asks")
        assert [button["label"] for button in card["buttons"]] == [*LABELS.values(), "Skip"]
        assert "A yes does not answer this question" in await chat.ask("!approve")
        await chat.click(card, "Rename it")
        answer = await chat.answer(sent)
        assert "picked: rename" in answer
        assert re.search("Answered by .*: Rename it", answer)


async def test_a_stranger_picks_nothing_and_a_members_button_does(office, connected):
    async with office.running():
        said = await connected.mention(script(TABLE))
        card = await connected.wait_for(said, "The agent asks")
        await until(lambda: card.buttons)
        await connected.click(card, "Drop the old table", user=connected.stranger)
        await connected.follow_up(said, "A", user=connected.stranger)
        await connected.follow_up(said, "!answer A", user=connected.stranger)
        await connected.click(card, "Rename it")
        await connected.wait_for(said, "picked: rename")
    assert not connected.violations


@pytest.mark.parametrize("fake", ALL_PLATFORMS)
async def test_a_typed_answer_works_on_every_platform(office, fake):
    office.rules(("migrate", [TABLE]))
    async with fake() as platform:
        office.connect(platform)
        async with office.running():
            said = await platform.mention("migrate")
            card = await platform.wait_for(said, "The agent asks")
            assert all(label in card.text for label in LABELS.values())
            await tell_bot(platform, said, "rename it.")
            await until(lambda: any("picked: rename" in shown.text for shown in platform.shown))
        assert not platform.violations
    assert len(office.prompts) == 1


@pytest.mark.parametrize("typed", ["B", "b)", "2", "“Rename it”", "!answer 2"])
async def test_an_option_is_named_by_its_letter_number_or_label(office, typed):
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script(TABLE))
        await chat.wait_for("The agent asks")
        await chat.say(typed)
        assert "picked: rename" in await chat.answer(sent)


async def test_other_words_pick_nothing_and_the_agent_hears_that_nobody_did(office):
    clock = SkippingClock()
    async with office.running(clock):
        chat = office.chat()
        sent = await chat.say(script(TABLE))
        await chat.wait_for("The agent asks")
        assert "That does not answer the question" in await chat.ask("!answer 7")
        other = await chat.say("do not drop the old table")
        await handled(3)
        clock.skip(601)
        answer = await chat.answer(sent)
        assert "cancelled" in answer
        assert "nobody answered" in answer
        assert await chat.answer(other) == "echo: do not drop the old table"


async def test_a_question_lapses_at_a_restart_and_is_asked_again(office):
    chat = office.chat()
    async with office.running():
        sent = await chat.say(script(TABLE))
        old = await chat.wait_for("The agent asks")
    async with office.running():
        await chat.wait_for("This question has lapsed")
        await chat.wait_for("!answer")
        await chat.click(old, "Drop the old table")
        await chat.say("C")
        assert "picked: keep" in await chat.answer(sent)


async def test_the_policy_still_denies_a_call_that_comes_as_a_question(office):
    async with office.running():
        answer = await office.chat().ask(script({"ask": "cat ~/.ssh/id_rsa", "options": OPTIONS}))
        assert answer.startswith("cancelled")
        assert "The policy denied" in answer
        assert not await Approval.exists()


async def test_a_question_shows_the_command_that_an_answer_allows(office):
    async with office.running():
        await office.chat().say(
            script({"ask": {"title": "Which?", "rawInput": {"command": "make x"}}, "options": OPTIONS})
        )
        assert "make x" in (await office.chat().wait_for("The agent asks"))["text"]


@pytest.mark.parametrize("switch", ["proceed_once_and_switch_to_default", "allow_and_switch"])
async def test_a_second_yes_that_switches_the_mode_is_no_question(office, switch):
    office.workspace["mode"] = "trusted"
    options = [{"optionId": name, "name": name, "kind": "allow_once"} for name in (switch, "proceed_once")]
    async with office.running():
        assert await office.chat().ask(script({"ask": "make", "options": options})) == "proceed_once"


async def test_two_options_are_a_question_even_if_one_speaks_of_a_switch(office):
    office.workspace["mode"] = "trusted"
    async with office.running():
        await office.chat().say(script({"ask": {"title": "Which?"}, "options": [OPTIONS[0], OPTIONS[2]]}))
        await office.chat().wait_for("The agent asks")


async def test_a_yes_that_the_agent_cannot_take_is_told(office):
    office.workspace["mode"] = "trusted"
    options = [{"optionId": "always", "kind": "allow_always"}, {"optionId": "no", "kind": "reject_once"}]
    async with office.running():
        answer = await office.chat().ask(script({"ask": "make", "options": options}))
        assert answer.startswith("rejected")
        assert "`make` was allowed, but the agent was told no" in answer


async def test_a_form_is_asked_field_by_field(office):
    fields = {
        "store": {"type": "string", "title": "Which store?", "oneOf": titled("Redis", "SQLite")},
        "store_custom": {"type": "string", "title": "Other"},
        "parts": {"type": "array", "title": "Which parts?", "items": {"anyOf": titled("Cart", "Search", "Login")}},
        "more": {"type": "array", "title": "And which?", "items": {"enum": ["x1", "x2", "x3"]}},
        "size": {"type": "integer", "title": "How many?", "minimum": 1, "maximum": 9},
        "sure": {"type": "boolean", "title": "Sure?"},
    }
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script(form(**fields)))
        assert "About Redis" in (await chat.wait_for("(1 of 5)"))["text"]
        await chat.say("Postgres, as we have it")
        card = await chat.wait_for("(2 of 5)")
        for label in ("Cart", "Search", "Login", "Search"):
            await chat.click(card, label)
        await handled(6)
        await chat.click(await chat.wait_for("Picked so far: Cart, Login."), "Done")
        await chat.wait_for("(3 of 5)")
        await chat.say("A and x3")
        await chat.wait_for("(4 of 5)")
        assert "a whole number from 1 up to 9" in await chat.ask("!answer 12")
        await chat.say("4")
        await chat.click(await chat.wait_for("(5 of 5)"), "No")
        content = {"store_custom": "Postgres, as we have it", "parts": ["cart", "login"], "more": ["x1", "x3"]}
        assert await result(chat, sent) == {"action": "accept", "content": content | {"size": 4, "sure": False}}
    assert office.requests("initialize")[0]["params"]["clientCapabilities"]["elicitation"] == {"form": {}}


async def test_a_form_without_its_required_answer_is_declined(office):
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script(form(required=["name"], name={"type": "string"}, age={"type": "number"})))
        await chat.click(await chat.wait_for("(1 of 2)"), "Skip")
        assert await result(chat, sent) == {"action": "decline"}
        assert await Approval.all().count() == 1


async def test_a_form_past_the_limits_is_refused_aloud(office):
    async with office.running():
        answer = await office.chat().ask(script(form(pick={"type": "string", "enum": list(map(str, range(27)))})))
        assert '"action": "decline"' in answer
        assert "26 options" in answer


async def test_a_secret_is_masked_on_the_card_and_reaches_the_agent_whole(office):
    secret = "ghp_" + "a1B2" * 9
    office.rules(("go", [form(f"Is {secret} right?", token={"type": "string", "enum": [secret]}, new={})]))
    async with office.running():
        chat = office.chat()
        sent = await chat.say("go")
        await chat.wait_for("(1 of 2)")
        assert secret not in json.dumps(await chat.messages())
        await chat.say("skip")
        await chat.wait_for("(2 of 2)")
        await chat.say(secret)
        assert await result(chat, sent) == {"action": "accept", "content": {"new": "[redacted]"}}
        assert secret not in json.dumps([await chat.messages(), await Approval.all().values("question", "answer")])


async def test_qwens_questions_get_their_answers(office):
    asked = [{"question": "Which store?", "options": [{"label": "Redis"}, {"label": "SQLite"}]}]
    options = [{"optionId": "proceed_once", "name": "Submit", "kind": "allow_once"}]
    params = {"toolCall": {"toolCallId": "q", "_meta": {"qwenQuestions": asked}}, "options": options}
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script({"request": "session/request_permission", "params": params}))
        await chat.click(await chat.wait_for("Which store?"), "SQLite")
        assert (await result(chat, sent))["answers"] == {"0": "SQLite"}


async def test_an_asker_answers_their_own_form_but_allows_no_call(office):
    office.rules(("ask", [form(name={"type": "string", "title": "Its name?"}), TABLE]))
    async with FakeTelegram() as telegram:
        office.connect(telegram)
        async with office.running() as hub:
            await hub.people.grant("telegram", telegram.stranger, "Sam", Role.ASKER)
            said = await telegram.direct("ask", user=telegram.stranger)
            await telegram.wait_for(said, "Its name?")
            await telegram.direct("Oak", user=telegram.stranger)
            await telegram.wait_for(said, "Drop the old table")
            await telegram.direct("!answer A", user=telegram.stranger)
            await until(lambda: any("role approver" in shown.text for shown in telegram.shown))
            assert await Approval.all().order_by("asked_at").values_list("state", flat=True) == ["allowed", "waiting"]


async def test_the_command_line_answers(office):
    async with office.running():
        chat = office.chat()
        sent = await chat.say(script(TABLE))
        await chat.wait_for("The agent asks")
        question = (await Approval.get()).id
        code, _, errors = await office.command("approvals", "allow", question)
        assert (code, f"approvals answer {question}" in errors) == (2, True)
        assert await office.command("approvals", "answer", question, "Rename", "it") == (
            0,
            f"{question}: answered\n",
            "",
        )
        assert "picked: rename" in await chat.answer(sent)


async def test_a_plan_is_shown_to_be_read(office):
    entering = {"ask": {"name": "EnterPlanMode", "kind": "switch_mode"}, "then": []}
    plan = "# Plan\n\n1. Add the **cart**\n2. Test it\n" + "3. More\n" * 1000
    leaving = {"ask": {"name": "ExitPlanMode", "kind": "switch_mode", "rawInput": {"plan": plan}}}
    office.rules(("go", [entering, leaving]))
    async with office.running():
        chat = office.chat()
        sent = await chat.say("go")
        card = await chat.wait_for("Approval needed")
        assert "Go ahead with this plan?\n\n> # Plan\n> \n> 1. Add the **cart**\n" in card["text"]
        assert [file["name"] for file in card["files"]] == ["plan.md"]
        await chat.click(card, "Allow")
        assert "allowed" in await chat.answer(sent)
