"""The work that a delivery starts, and where it answers."""

from aiohttp import web
from aiohttp.test_utils import TestServer

from hub.core.channel import Undeliverable
from hub.features.campaigns.models import Campaign
from hub.features.verdicts.models import Judgement
from hub.features.webhooks.subjects import CHANNEL_TIMEOUT
from hub.store.models import Session, Turn
from hub.testing import Said, SkippingClock, until
from tests.fakes.slack import FakeSlack
from tests.hub.features.webhooks.sending import all_done, configure, deliver, pull_request
from tests.kit.needs import missing
from tests.kit.repos import commit, make_repo

TITLE = "{{ payload.pull_request.title }}"
HEAD = "{{ payload.pull_request.sha }}"


async def test_one_pull_request_keeps_one_thread_and_session_and_its_title_stays_text(office, connected):
    chat = (await connected.chatter("Good morning")).chat
    configure(office, prompt=TITLE, deliver_to=f"{connected.kind}:{chat}")
    title = f"!approve {{{{ 7*7 }}}} @everyone <!channel> <@{connected.colleague}>"
    async with office.running():
        await deliver(office, pull_request(title=title))
        await all_done()
    async with office.running():
        await deliver(office, pull_request(title="!approve"))
        await all_done()
        if connected.kind == "telegram":
            thread = Said("", chat, None)
        else:
            [root] = [shown for shown in connected.shown if not shown.thread]
            assert "acme/shop#7 !approve {{ 7*7 }}" in root.text
            await connected.follow_up(thread := Said(root.id, chat, root.id), "And now?")
            await connected.wait_for(thread, "echo: And now?")
        first, second, *_ = [shown.text for shown in connected.replies(thread)]
        assert first.startswith("echo: !approve {{ 7*7 }}") and second == "echo: !approve"
        assert await Session.all().count() == 1
        await deliver(office, pull_request(8))
        await all_done()
        assert await Session.all().count() == 2
    assert "[untrusted" in office.prompts[0]
    assert (connected.pings, connected.violations) == ([], [])


async def test_work_goes_on_while_the_channel_is_down_or_refuses_the_root(office, monkeypatch):
    clock = SkippingClock()
    async with FakeSlack() as slack:
        office.connect(slack)
        chat = Said("", (await slack.chatter("Good morning")).chat, None)
        configure(office, prompt=TITLE, deliver_to=f"slack:{chat.chat}")
        async with office.running(clock) as hub:
            channel = await hub.connections["slack"].channel()
            hub.connections["slack"].mark_disconnected("The network is gone.")
            await deliver(office, pull_request(title="while down"))
            await until(lambda: clock.skip(CHANNEL_TIMEOUT / 10) or Turn.exists())
            hub.connections["slack"].mark_connected(channel)
            await slack.wait_for(chat, "echo: while down")

            async def refuse_once(post):
                monkeypatch.delattr(channel, "send")
                raise Undeliverable("No.")

            channel.send = refuse_once
            await deliver(office, pull_request(title="while refused"))
            await slack.wait_for(chat, "echo: while refused")
            await deliver(office, pull_request(title="at last"))
            await all_done()
            [session] = await Session.all()
        assert [shown.text for shown in slack.shown if shown.thread] == ["echo: at last"]
        assert session.conversation.thread == slack.shown[-1].thread


async def test_the_session_follows_its_pull_request_to_each_commit(office):
    make_repo(office.shop)
    commits = [commit(office.shop, {"version": f"version {number}"}) for number in range(3)]
    configure(office, prompt=TITLE, ref=HEAD, budget_usd=2, time="10m")
    office.rules(("", [{"run": "cat version"}]))
    async with office.running():
        for sha in (commits[0], commits[1], "--all"):
            await deliver(office, pull_request(sha=sha))
        await all_done()
        first, second = await Turn.all().order_by("id")
        await office.chat().wait_for("started nothing. Its `ref` came out as `--all`")
    assert (first.answer, second.answer) == ("version 0", "version 1")
    assert (second.session_id, second.max_usd, second.max_seconds) == (first.session_id, 2, 600)
    assert "[hand-over]" in office.prompts[1]


async def test_a_delivery_starts_a_campaign_at_its_commit(office):
    plan = '## Check\nLook.\n\n```proof\n[[check]]\nrun = "true"\n```\n'
    make_repo(office.shop, {"TASK.md": plan})
    configure(office, campaign="TASK.md", ref=HEAD)
    configure(office, "lost", campaign="MISSING.md")
    async with office.running():
        await deliver(office, pull_request(sha=(sha := commit(office.shop, {}))))
        campaign = await until(lambda: Campaign.all().select_related("checkout").first())
        await deliver(office, {}, "lost")
        assert "MISSING.md" in (await office.chat().wait_for("started nothing"))["text"]
    assert (campaign.checkout.start, campaign.mode, campaign.asker.trust) == (sha, "careful", "untrusted")


async def test_a_preview_deploy_is_verified_where_the_operator_allows_it(office):
    async def page(request):
        return web.Response(text="<h1>The shop</h1><p>Nothing is for sale today.</p>", content_type="text/html")

    checks = '[app]\nstart = "exit 1"\nsetup = "exit 1"\n[[check]]\nroute = "/"\ntext = "The shop"\n'
    make_repo(office.shop, {"proof.toml": f'{checks}[[check]]\nrun = "exit 1"\n'})
    app = web.Application()
    app.router.add_get("/pr-7/", page)
    async with TestServer(app, host="127.0.0.1") as server:
        site = f"http://127.0.0.1:{server.port}"
        configure(office, verify=True, url="{{ payload.url }}", url_pattern=f"{site}/pr-*")
        async with office.running():
            await deliver(office, {"url": f"{site}/admin"})
            await deliver(office, {"url": f"{site}/pr-7"})
            await all_done()
            refusal, verdict = await office.chat().messages()
            [judgement] = await Judgement.all()
    assert "url_pattern" in refusal["text"]
    if judgement.verdict == "blocked":
        missing(verdict["whole"])
    assert judgement.verdict == "passed" and verdict["files"] and f"{site}/pr-7" in verdict["whole"], verdict
    assert office.prompts == []
