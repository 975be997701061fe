"""Memory as people meet it: across platforms, restarts and campaigns."""

import json

import pytest

from hub.features.memory.search.models import Memory
from hub.testing import until
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.hub.features.memory.rig import PASS, answering
from tests.kit.repos import make_repo

PLAN = '---\nattempts: 2\n---\n# Shop\n\n## Add the till\nDo it.\n\n```proof\n[[check]]\nname = "the till exists"\n'


async def test_a_correction_in_slack_is_in_a_new_telegram_session_after_a_restart(office):
    async with FakeSlack() as slack, FakeTelegram() as telegram:
        office.connect(slack)
        office.connect(telegram)
        async with office.running():
            await slack.wait_for(await slack.direct("!lesson run the frontend check first"), "for everyone")
            await slack.wait_for(await slack.mention("!lesson never touch the lock file"), "saved")
        async with office.running():
            await telegram.wait_for(await telegram.direct("add a footer"), "echo: add a footer")
    assert "run the frontend check first" in office.prompts[0] and "never touch the lock file" in office.prompts[0]


async def test_a_channel_does_not_recall_a_direct_message(office, connected):
    async with office.running():
        await connected.wait_for(await connected.direct("my salary review is in Tromsø"), "echo:")
        await connected.wait_for(await connected.direct("!remember the salary review needs quince"), "private")
        await connected.wait_for(await connected.mention("!recall salary review"), "Nothing in the memory")
        assert await Memory.all().count() == 3
        await connected.wait_for(await connected.mention("where is the salary review?"), "echo:")
        await connected.wait_for(await connected.direct("!recall salary review", user=connected.colleague), "where is")
        assert "Tromsø" in (await connected.wait_for(await connected.direct("!recall salary review"), "quince")).text
    assert "Tromsø" not in office.prompts[1] and "quince" not in office.prompts[1]
    assert sum("quince" in shown.text for shown in connected.shown) == 1


@pytest.mark.parametrize("fixes", [True, False], ids=["passes after failing", "parks"])
async def test_a_campaign_that_stumbled_proposes_a_lesson(office, fixes):
    make_repo(office.shop, {"TASK.md": PLAN + 'run = "test -f till"\n```\n'})
    office.rules(("", [{"run": "test -f tried && touch till; touch tried" if fixes else "echo x >> tried"}]))
    async with office.running():
        chat = office.chat()
        await chat.say("!campaign start TASK.md")
        card = await chat.wait_for("A lesson for everyone in `shop`?")
        assert "the till exists" in card["text"]
        assert "no lessons" in await chat.ask("!lesson")
        await chat.click(card, "Accept")
        await chat.wait_for("Accepted by")
        assert "the till exists" in await chat.ask("!lesson")


async def test_a_pass_that_a_crash_cuts_off_changes_nothing_and_the_next_can_be_undone(office):
    answer = answering({"preferences": {"add": ["metric units"]}})
    office.rules((PASS, [answer, {"wait_for": "never"}]))
    async with office.process():
        await office.chat().ask("we measure in metres")
        await office.api("POST", "memory/passes", {"bank": "person:1"})
        await until(lambda: PASS in office.prompts[-1])
    office.rules((PASS, [answer]))
    async with office.running():
        assert not office.home.banks.exists()
        code, output, _ = await office.command("memory", "consolidate", "--bank", "person:1")
        assert (code, output) == (0, "Pass 2, done: preferences.md +1 -0\n")
        (note,) = office.home.banks.glob("*/preferences.md")
        assert (await office.command("memory", "undo", "1"))[0] == 2
        assert (await office.command("memory", "undo", "2"))[0] == 0
        assert not note.exists()
        listed = json.loads((await office.command("memory", "passes", "--json"))[1])
    assert [each["status"] for each in listed] == ["undone", "yielded"]
