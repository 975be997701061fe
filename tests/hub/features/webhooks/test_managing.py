"""Webhooks made in chat, on the command line and by the agent."""

import re

from hub.features.webhooks.models import WebhookRow
from hub.store.models import Turn
from tests.fakes.slack import FakeSlack
from tests.hub.features.schedules.commanding import printed, ran
from tests.hub.features.webhooks.sending import all_done, configure, deliver
from tests.kit.scripts import script

SECRET = re.compile("[0-9a-f]{48}")


async def test_one_made_in_a_thread_answers_there_and_its_secret_is_given_in_private(office):
    async with FakeSlack() as slack:
        office.connect(slack)
        office.settings["channels"]["slack"]["askers"] = [slack.colleague]
        async with office.running():
            said = await slack.mention('!webhook add deploys bearer when.state="bad,went wrong" Why {{ payload.app }}?')
            await slack.wait_for(said, "/hooks/deploys")
            await slack.follow_up(said, "!webhook secret deploys")
            await slack.wait_for(said, "not shown where others read")
            await slack.wait_for(await slack.direct("!webhook secret deploys", slack.colleague), "role approver")
            shown = await slack.wait_for(await slack.direct("!webhook secret deploys"), "only once")
        async with office.running() as hub:
            secret = SECRET.search(shown.text)[0]
            for state in ("fine", "went wrong"):
                assert await deliver(office, {"state": state, "app": "shop"}, "deploys", "bearer", secret=secret) == 202
            await slack.wait_for(said, "echo: Why shop?")
            [turn] = await Turn.all()
            assert (turn.user, turn.trust, turn.mode) == (slack.user, "untrusted", "careful")
            assert secret not in hub.redactor.mask(secret)
            await slack.wait_for(await slack.direct("!webhook add secluded bearer"), "only once")
            assert "secluded" in (await slack.wait_for(await slack.direct("!webhook list"), "/hooks/deploys")).text
            assert "secluded" not in (await slack.wait_for(await slack.mention("!webhook list"), "/hooks/deploys")).text
            await slack.follow_up(said, "!webhook remove deploys")
            await slack.wait_for(said, "is removed")
            assert await deliver(office, {}, "deploys", "bearer", secret=secret) == 404
        assert not any(SECRET.search(each.text) for each in slack.replies(said))


async def test_it_starts_nothing_once_its_maker_has_lost_the_role(office):
    async with FakeSlack() as slack:
        office.connect(slack)
        async with office.running():
            said = await slack.direct("!webhook add mine bearer")
            secret = SECRET.search((await slack.wait_for(said, "only once")).text)[0]
        office.settings["channels"]["slack"]["askers"] = [slack.user]
        async with office.running():
            await deliver(office, {}, "mine", "bearer", secret=secret)
            await slack.wait_for(said, "no longer has the role approver")
            assert not await Turn.exists()


async def test_mistakes_in_chat_are_named(office):
    configure(office)
    async with office.running():
        chat = office.chat()
        assert SECRET.search(await chat.ask("!webhook add mine github events=issues.opened"))
        for text, complaint in [
            ("add", "The kinds are github"),
            ("add a/b github", "letters, digits"),
            ("add new gitea", "'github'"),
            ("add new github mode=trusted", "no such key"),
            ("add new github {{ payload", "prompt: The template fails"),
            ("add mine github", "already is"),
            ("add ci github", "already is"),
            ("secret ci", "config.toml"),
            ("remove other", "no webhook of that name"),
        ]:
            assert complaint in await chat.ask(f"!webhook {text}")
        assert re.findall(r"/hooks/(\w+)", await chat.ask("!webhook list")) == ["ci", "mine"]


async def test_the_command_line(office):
    async with office.running():
        arguments = ("pay", "standard", "Paid: {{ payload.sum }}", "--to", "web:money", "--when", "sum=5")
        secret = (await ran(office, "webhook", "add", *arguments))["secret"]
        assert await deliver(office, {"sum": 5}, "pay", "standard", secret=secret) == 202
        await office.chat("money").wait_for("echo: Paid: 5")
        listing = await printed(office, "webhook", "list")
        assert "web:money" in listing and not SECRET.search(str(await office.api("GET", "webhooks")))
        code, _, errors = await office.command("webhook", "add", "new", "bearer", "--set", "workspace=none")
        assert code == 2 and "Choose from: shop" in errors
        await office.api("POST", "webhooks/pay/secret")
        assert await deliver(office, {"sum": 5}, "pay", "standard", secret=secret) == 401
        assert (await office.api("PUT", "webhooks/pay/secret", {"secret": "short"}))[0] == 400
        await office.api("PUT", "webhooks/pay/secret", {"secret": secret})
        assert await deliver(office, {}, "pay", "standard", secret=secret) == 202
        await printed(office, "webhook", "remove", "pay")
        assert not await WebhookRow.exists()


async def test_the_agent_adds_one_for_a_person_and_never_for_a_payload(office):
    def adding(name):
        return script({"mcp": "webhook", "arguments": {"action": "add", "name": name, "webhook": {"kind": "sentry"}}})

    configure(office, prompt="{{ payload.title }}")
    async with office.running():
        answer = await office.chat("work").ask(adding("errors"))
        await deliver(office, {"title": adding("planted")})
        await all_done()
        await office.chat().wait_for("Only a turn that a person asked for")
        [row] = await WebhookRow.all()
    assert "nightdesk webhook secret errors" in answer and "redacted" not in answer and row.secret not in answer
    assert (row.name, str(row.owner.address), row.rules["workspace"]) == ("errors", "web:work", "shop")
