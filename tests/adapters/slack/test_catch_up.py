from decimal import Decimal

import pytest

from adapters.slack import cursors, history
from hub.api import Address, Post
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import Fault, Hold, RecordingHost, running_channel, until

REPLIES = "conversations.replies"


@pytest.fixture
def host(slack):
    return RecordingHost("slack", slack.clock)


@pytest.fixture
async def known(slack, host):
    """A thread with a session, left by a hub that is now down. Slack has given up on retries."""
    slack.silent = True
    await slack.mention("from before the hub knew the chat")
    slack.silent = False
    async with running_channel(slack, host):
        said = await slack.mention("start")
        await until(lambda: len(slack.courier.acknowledged) == 2)
    host.sessions.append(host.address(said))
    slack.silent = True
    return said


def heard(host, said):
    return [message.text for message in host.messages if message.address == host.address(said)]


async def hurry(slack, condition):
    await until(lambda: slack.clock.skip(1) or condition())


async def test_every_page_is_read_oldest_first_with_new_threads_and_their_replies(slack, host, known):
    slack.page_size = 2
    begun = [await slack.mention(f"root {number}") for number in range(5)]
    chatter = await slack.chatter("just talk")
    for number in range(5):
        await slack.write("C00", f"old {number}", known.thread, subtype="thread_broadcast" if number == 3 else None)
        await slack.follow_up(begun[0], f"new {number}")
    await slack.write("C00", "<@U0BOT> join in", chatter.thread, edited={"ts": "1.0"})
    async with running_channel(slack, host):
        await until(lambda: len(host.messages) == 18)
    assert heard(host, known) == ["start", *(f"old {number}" for number in range(5))]
    assert heard(host, begun[0]) == ["root 0", *(f"new {number}" for number in range(5))]
    assert heard(host, chatter) == ["just talk", "join in"]
    assert [message.text for message in host.messages if "root" in message.text] == [f"root {n}" for n in range(5)]
    assert not host.heard("from before")


async def test_a_slow_thread_holds_its_own_live_messages_and_nothing_else(slack, host, known):
    await slack.follow_up(known, "missed")
    slack.mishaps[REPLIES].append(hold := Hold())
    async with running_channel(slack, host) as (channel, _):
        await until(hold.taken.is_set)
        slack.silent = False
        await slack.follow_up(known, "live")
        await slack.mention("elsewhere")
        await host.wait_for("elsewhere")
        assert await channel.send(Post("key", host.address(known), parse_markdown("answer")))
        assert heard(host, known) == ["start"]
        hold.release.set()
        await host.wait_for("live")
    assert heard(host, known) == ["start", "missed", "live"]


async def test_a_live_reply_brings_its_missed_root(slack, host, known):
    begun = await slack.mention("missed root")
    slack.mishaps["conversations.history"].append(hold := Hold())
    async with running_channel(slack, host):
        await until(hold.taken.is_set)
        slack.silent = False
        await slack.follow_up(begun, "live reply")
        await host.wait_for("live reply")
    assert heard(host, begun) == ["missed root", "live reply"]


async def test_a_rate_limit_is_waited_out(slack, host, known):
    await slack.follow_up(known, "missed")
    slack.mishaps[REPLIES] += [Fault.RATE_LIMIT] * 4
    slack.calls.clear()
    started = slack.clock.monotonic()
    async with running_channel(slack, host):
        await hurry(slack, lambda: host.heard("missed"))
    assert slack.clock.monotonic() - started >= 4
    assert len(slack.called(REPLIES)) == 5


@pytest.mark.parametrize("mishap", ["missing_scope", Fault.SERVER_ERROR])
async def test_live_messages_pass_a_gap_that_cannot_be_read_and_the_cursor_does_not(slack, host, known, mishap):
    await slack.follow_up(known, "missed")
    slack.mishaps[REPLIES] += [mishap] * 1000
    async with running_channel(slack, host):
        slack.silent = False
        await slack.follow_up(known, "live")
        await hurry(slack, lambda: host.heard("live"))
    assert heard(host, known) == ["start", "live"]
    slack.mishaps.clear()
    async with running_channel(slack, host):
        assert await host.wait_for("missed")


async def test_a_gap_is_read_after_a_reconnection(slack, host, known):
    await slack.follow_up(known, "first gap")
    async with running_channel(slack, host):
        await host.wait_for("first gap")
        await slack.follow_up(known, "second gap")
        await slack.drop_connections()
        await hurry(slack, lambda: host.heard("second gap"))
    assert heard(host, known) == ["start", "first gap", "second gap"]


async def test_what_could_not_be_stored_is_read_again(slack, host, known):
    await slack.follow_up(known, "missed")
    host.failures = 1
    async with running_channel(slack, host):
        await until(lambda: slack.clock.skip(10) or host.heard("missed"))
    assert (host.failures, host.crashes) == (0, [])


async def test_talk_from_before_a_session_is_not_handed_over_again_after_a_crash(slack, host):
    async with running_channel(slack, host):
        said = await slack.chatter("root")
        await slack.follow_up(said, "passed over")
        await host.wait_for("passed over")
        await slack.write(said.chat, "<@U0BOT> your turn", said.thread)
        await host.wait_for("your turn")
        after = RecordingHost("slack", slack.clock)
        after.saved, after.sessions = dict(host.saved), [host.address(said)]
    slack.silent = True
    await slack.follow_up(said, "missed")
    async with running_channel(slack, after):
        await after.wait_for("missed")
    assert not after.heard("passed over")


async def test_a_chat_is_known_from_the_first_post_in_it(slack, host):
    slack.silent = True
    await slack.mention("earlier")
    async with running_channel(slack, host) as (channel, _):
        await channel.send(Post("key", Address("slack", "C00"), parse_markdown("report")))
    await slack.mention("later")
    async with running_channel(slack, host):
        await host.wait_for("later")
    assert len(host.messages) == 1


async def test_cursor_writes_are_batched(slack, host):
    async with running_channel(slack, host):
        for number in range(40):
            last = await slack.direct(f"message {number}")
        await host.wait_for("message 39")
    assert host.cursor_writes < 10
    assert host.saved[last.chat] == last.id


async def test_reading_is_bounded(slack, host, known, monkeypatch, caplog):
    monkeypatch.setattr(history, "MAX_PAGES", 2)
    slack.page_size = 1
    for number in range(3):
        await slack.chatter(f"missed {number}")
    async with running_channel(slack, host):
        await host.wait_for("missed 2")
    assert [message.text for message in host.messages] == ["start", "missed 1", "missed 2"]
    assert "The rest is skipped" in caplog.text


async def test_a_forgotten_thread_is_not_read_from_the_start(host, monkeypatch):
    monkeypatch.setattr(cursors, "MAX_THREAD_CURSORS", 1)
    old, new = Address("slack", "C1", "2.0"), Address("slack", "C1", "3.0")
    before, after = cursors.SlackCursors(host), cursors.SlackCursors(host)
    before.add_chat(old, Decimal(1))
    before.advance(old, Decimal(5))
    before.advance(new, Decimal(6))
    await before.save()
    await after.load()
    assert (after.threads(), after.position(old)) == ([new], 5)


async def test_older_sessions_are_read_in_later_sweeps(slack, host, known, monkeypatch):
    monkeypatch.setattr("adapters.slack.reader.SESSION_THREADS_A_SWEEP", 1)
    monkeypatch.setattr("adapters.slack.reader.MAX_OTHER_THREADS", 0)
    host.sessions.insert(0, Address("slack", known.chat, "1.000000"))
    await slack.follow_up(known, "missed")
    async with running_channel(slack, host):
        await until(lambda: slack.clock.skip(10) or host.heard("missed"))
    assert [call["ts"] for call in slack.called(REPLIES)][-2:] == ["1.000000", known.thread]
