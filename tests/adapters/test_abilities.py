"""What Slack, Discord and Telegram offer beyond the contract, through their real SDKs."""

import itertools
from dataclasses import replace

import pytest

from adapters.toolkit.interactions import ACKNOWLEDGE_SECONDS
from hub.api import Action, Addressee, Button, ChannelError, Mark, Post, Revision, Undeliverable
from hub.core.abilities import Downloads, Links, ReachesPeople, Reacts, ReadsThreads
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import Fault, SkippingClock, running_channel, until
from tests.fakes.discord import FakeDiscord
from tests.fakes.proxy import FakeProxy
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram

FILES = [("trace.txt", b"line\n" * 400), ("shot.png", b"\x89PNG not really")]


class SlackByHttp(FakeSlack):
    def __init__(self, clock):
        super().__init__(clock, http=True)


def on(*fakes):
    return pytest.mark.parametrize("platform", fakes, indirect=True, ids=lambda fake: fake.__name__)


everywhere = on(FakeSlack, FakeDiscord, FakeTelegram)
with_threads = on(FakeSlack, FakeDiscord)
with_desk = on(FakeSlack, SlackByHttp, FakeDiscord)


@pytest.fixture
async def platform(request):
    async with request.param(SkippingClock()) as platform:
        yield platform
        assert (platform.violations, platform.pings) == ([], [])


@pytest.fixture
async def running(platform):
    async with running_channel(platform) as (channel, host):
        if isinstance(platform, SlackByHttp):
            platform.courier.request_url = await host.url("events")
        yield channel, host
        assert host.crashes == []


def acknowledgements(platform):
    if platform.kind == "slack":
        return sum("trigger_id" in payload for payload in platform.courier.acknowledged)
    return sum(map(bool, platform.acknowledgements.values()))


async def notice(platform, words):
    return await until(lambda: any(words in text for text in platform.notices), describe=lambda: platform.notices)


@everywhere
async def test_marks_replace_each_other_and_are_safe_to_repeat(platform, running):
    channel, host = running
    assert all(isinstance(channel, ability) for ability in (Reacts, Downloads, Links, ReachesPeople))
    root = await platform.mention("first")
    for said, text in [(root, "first"), (await platform.follow_up(root, "second"), "second")]:
        message = await host.wait_for(text)
        for earlier, mark in itertools.pairwise([None, *Mark]):
            for _ in range(2):
                await channel.react(message.address, message.id, mark, earlier)
            assert (platform.mark_of(said), len(platform.reactions[said.id])) == (mark, 1)
    buckets = {action: {pace.bucket for pace in channel.paces(message.address, action)} for action in Action}
    assert buckets[Action.REACT]
    assert not buckets.pop(Action.REACT) & set().union(*buckets.values())
    await platform.retract(said)
    with pytest.raises(ChannelError):
        await channel.react(message.address, message.id, Mark.DONE, None)


@everywhere
async def test_files_come_as_one_message_and_are_fetched_days_after_a_restart(platform):
    async with running_channel(platform) as (_, host):
        await platform.direct("", files=FILES)
        [message] = await until(lambda: platform.clock.skip(0.5) or host.messages)
    described = [(file.name, file.media_type, file.size) for file in message.attachments]
    assert (message.text, described) == ("", [("trace.txt", "text/plain", 2000), ("shot.png", "image/png", 15)])
    secrets = [value for name, value in platform.settings().items() if "token" in name]
    assert not any(secret in repr(message) for secret in [*secrets, "signature"])
    platform.clock.skip(3 * 86_400)
    async with running_channel(platform, host) as (channel, _):
        assert [await channel.download(file, 2000) for file in message.attachments] == [data for _, data in FILES]
        for size in (2000, None, 5):
            with pytest.raises(Undeliverable, match=r"trace\.txt is larger than the limit of 1,999 bytes"):
                await channel.download(replace(message.attachments[0], size=size), 1999)


@everywhere
async def test_edits_and_deletions_follow_their_message(platform, running):
    _, host = running
    hold = host.hold_next_receive()
    said = await platform.mention("fix teh bug")
    await until(hold.taken.is_set)
    await platform.edit(said, "fix the <bug>")
    await platform.retract(said)
    assert host.revisions == []
    hold.release.set()
    key = (await host.wait_for("teh")).key
    expected = [Revision(key, "fix the <bug>")] + [Revision(key, None)] * platform.tells_deletions
    await until(lambda: len(host.revisions) >= len(expected))
    assert (host.revisions, len(host.messages)) == (expected, 1)


@with_threads
async def test_an_unfurl_is_no_edit(platform, running):
    _, host = running
    said = await platform.direct("see this")
    await platform.change(said, embeds=[])
    await platform.edit(said, "see that")
    await platform.change(said, embeds=[])
    await platform.retract(said)
    await until(lambda: host.revisions and host.revisions[-1].text is None)
    assert [revision.text for revision in host.revisions] == ["see that", None]


@everywhere
async def test_a_person_has_a_name_and_a_direct_chat_and_a_thread_has_a_link(platform, running):
    channel, host = running
    address = await channel.direct_chat(platform.user)
    await channel.send(Post("k", address, parse_markdown("psst")))
    assert [shown.text for shown in platform.replies(await platform.direct("yes?"))] == ["psst"]
    said = await platform.mention("where?")
    message = await host.wait_for("where?")
    name, link = {
        "slack": ("Ada", f"https://team.slack.com/archives/C00/p{said.thread.replace('.', '')}"),
        "discord": ("user1", f"https://discord.com/channels/{FakeDiscord.guild}/{said.thread}"),
        "telegram": ("Ada 1001", f"https://t.me/c/1000000000/{said.thread}"),
    }[platform.kind]
    assert (message.sender.name, await channel.link(message.address)) == (name, link)
    assert (await channel.link(address)).startswith("https://")


@with_threads
async def test_what_came_before_is_the_first_message_and_the_last_ones(platform, running):
    channel, host = running
    assert isinstance(channel, ReadsThreads)
    root = await platform.chatter("the build is red", platform.colleague)
    for text in ("one", "two", "three"):
        await platform.follow_up(root, text)
    await channel.send(Post("k", host.address(root), parse_markdown("my own")))
    asked = await platform.follow_up(root, "why?")
    await platform.follow_up(root, "later")
    before = await channel.earlier(host.address(root), asked.id, 3)
    assert [message.text for message in before] == ["the build is red", "two", "three"]
    assert before[0].sender.id == platform.colleague and all(message.sender.name for message in before)
    assert len(await channel.earlier(host.address(root), asked.id, 50)) == 4
    platform.token_valid = False
    assert not await channel.earlier(host.address(root), root.id, 3)


@on(FakeSlack, SlackByHttp, FakeDiscord, FakeTelegram)
async def test_a_native_command_is_a_command_and_anything_else_a_question(platform, running):
    _, host = running
    for typed, text in [
        ("stop all", "!stop all"),
        ("", "!help"),
        ("help stop", "!help stop"),
        ("why is a < b, @everyone?",) * 2,
    ]:
        said = await platform.native(typed)
        message = await host.wait_for(text)
        assert (message.text, message.addressee, message.sender.id) == (text, Addressee.HUB, platform.user)
        assert message.address == host.address(said)
        assert message.chat_wide is (platform.kind == "slack" and text != typed)
    assert said.thread and message.id == said.id
    await platform.follow_up(said, "and then?")
    assert (await host.wait_for("and then?")).address == message.address


@with_desk
async def test_a_question_is_quoted_with_its_asker(platform, running):
    _, host = running
    said = await platform.native("is *this* <@U0BEN> @here's?")
    message = await host.wait_for("this")
    [root] = platform.shown
    assert (root.id, root.thread) == (said.thread, None)
    assert message.sender.name in root.text and "is *this* <@U0BEN> @here's?" in root.text

    direct = await platform.direct("hello")
    await platform.native("in private " + "_" * 3000, said=direct)
    message = await host.wait_for("in private")
    assert (message.address, message.private, len(message.text)) == (host.address(direct), True, 3011)


@with_threads
async def test_a_question_waits_out_a_rate_limit(platform, running):
    _, host = running
    platform.faults.append(Fault.RATE_LIMIT)
    await platform.slash("why?")
    await until(lambda: platform.rate_errors)
    [message] = await until(lambda: platform.clock.skip(0.1) or host.messages)
    assert [shown.id for shown in platform.shown] == [message.address.thread]


@with_desk
async def test_a_stranger_and_a_chat_without_the_bot_get_a_private_word_and_nothing_else(platform, running):
    _, host = running
    host.refused.add(platform.stranger)
    await platform.native("let me in", platform.stranger)
    await notice(platform, f"Your id is {platform.stranger}")
    platform.left, platform.hidden = {"C00"}, {FakeDiscord.rooms[0]}
    for text in ("stop", "anyone there?"):
        platform.notices.clear()
        await platform.native(text)
        await notice(platform, "write to it directly")
    assert (host.events, platform.shown) == ([], [])


@with_desk
@pytest.mark.parametrize("kind", ["question", "click"])
async def test_a_slow_store_is_acknowledged_in_time_and_its_failure_is_told(platform, running, kind):
    channel, host = running
    address = await channel.direct_chat(platform.user)
    await channel.send(Post("k", address, parse_markdown("Sure?"), (Button("Yes", "yes"),)))
    hold, [card] = host.hold_next_receive(), platform.shown
    await (platform.click(card, "Yes") if kind == "click" else platform.slash("why?"))
    await until(hold.taken.is_set)
    platform.clock.skip(ACKNOWLEDGE_SECONDS / 2)
    await until(lambda: acknowledgements(platform))
    host.failures = 1
    hold.release.set()
    await notice(platform, "could not store")
    assert (host.events, platform.shown) == ([], [card])


@with_threads
async def test_whoever_waits_is_told_when_the_hub_stops(platform):
    async with running_channel(platform) as (_, host):
        hold = host.hold_next_receive()
        await platform.slash("help")
        await until(hold.taken.is_set)
        platform.clock.skip(ACKNOWLEDGE_SECONDS / 2)
        await until(lambda: acknowledgements(platform))
    await notice(platform, "The hub stopped")


@everywhere
@pytest.mark.parametrize("is_exempt", [False, True])
async def test_the_environments_proxy_carries_calls_sockets_and_downloads(platform, monkeypatch, is_exempt):
    async with FakeProxy() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "example.org,127.0.0.1" if is_exempt else "example.org")
        async with running_channel(platform) as (channel, host):
            await platform.direct("look", files=FILES[:1])
            message = await host.wait_for("look")
            assert await channel.download(message.attachments[0], 2000) == FILES[0][1]
    paths = {
        "slack": [b"/api/auth.test", b"/socket", b"/files-pri/"],
        "discord": [b"/users/@me", b"/gateway", b"/attachments/"],
        "telegram": [b"/getMe", b"/getUpdates", b"/file/bot"],
    }[platform.kind]
    assert [path in proxy.sent for path in paths] == [not is_exempt] * 3
