"""What the operator writes into a platform's session from the dashboard."""

import pytest

from hub.features.campaigns.models import Campaign
from hub.store.models import Session, Turn
from hub.testing import until
from tests.fakes.slack import FakeSlack
from tests.kit.campaigns import makes, on, plan
from tests.kit.hub import settled
from tests.kit.repos import make_repo


@pytest.fixture
async def slack(office):
    async with FakeSlack() as platform:
        office.connect(platform)
        yield platform


async def open_thread(office, slack):
    """Gives the thread's first message, and a function that writes there from the dashboard."""
    await slack.wait_for(said := await slack.mention("hello"), "echo: hello")
    path = f"dashboard/sessions/{(await Session.get()).id}/messages"

    async def write(text, **more):
        status, answer = await office.api("POST", path, {"text": text, **more})
        assert status == 200, answer

    return said, write


async def test_it_passes_the_hooks(office, slack):
    office.settings["hooks"] = [
        {"match": "^ping$", "reply": "pong"},
        {"match": "production", "reject": "Not from chat."},
        {"match": "colour", "replace": "color"},
    ]
    async with office.running():
        said, write = await open_thread(office, slack)
        for text in ("ping", "wipe production", "change the colour"):
            await write(text)
        for answer in ("pong", "Not from chat.", "echo: change the color"):
            await slack.wait_for(said, answer)
    assert office.asked == ["hello", "change the color"]


async def test_it_may_be_a_command_and_is_held_to_the_rate_limit(office, slack):
    office.settings["budget"] = {"messages_per_minute": 2}
    async with office.running():
        said, write = await open_thread(office, slack)
        for text in ("!queue", "!dashboard", "one too many"):
            await write(text)
        for answer in ("Nothing is queued.", "nightdesk link", "your rate limit is 2 a minute"):
            await slack.wait_for(said, answer)
    assert office.asked == ["hello"]


async def test_it_guides_the_threads_campaign(office, slack):
    make_repo(office.shop, {"TASK.md": plan(makes("Walrus"))})
    office.rules(on("Walrus", {"ask": "make walrus"}))
    async with office.running():
        said, write = await open_thread(office, slack)
        await slack.follow_up(said, "!campaign start TASK.md")
        await slack.wait_for(said, "Approval needed")
        await write("use longer tusks")
        await slack.wait_for(said, "Noted.")
        await until(lambda: any("use longer tusks" in each and "## Walrus" in each for each in office.prompts))
        assert not await Turn.exists(prompt="use longer tusks")
        assert await Campaign.all().count() == 1


async def test_it_is_stored_first_and_runs_once_as_the_operators_own(office, slack):
    async with office.running() as hub:
        said, write = await open_thread(office, slack)
        await hub.inbox.close()
        for _ in range(2):
            await write("and the docs", id="same")
    async with office.running() as hub:
        await slack.wait_for(said, "echo: and the docs")
        await settled()
        operator = await hub.operator("key", (await Session.get()).address)
        assert (await Turn.get(prompt="and the docs")).person == operator.person
    assert office.asked == ["hello", "and the docs"]


async def test_an_account_that_is_named_operator_is_still_a_stranger(office, slack):
    async with office.running():
        said, _ = await open_thread(office, slack)
        await slack.follow_up(said, "wipe staging", user="operator")
        await slack.follow_up(said, "thanks")
        await slack.wait_for(said, "echo: thanks")
    assert office.asked == ["hello", "thanks"]
