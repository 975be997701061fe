import asyncio
from contextlib import suppress
from dataclasses import replace

import pytest

from hub.api import Action, Address, ChannelError, MessageGone, Post, RateLimited, Undeliverable, Upload
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import Fault, running_channel, until


@pytest.fixture
async def said(fake, host, channel):
    said = await fake.mention("why is the\nbuild red?")
    await host.wait_for("red?")
    return said


def reworded(post, text):
    return replace(post, document=parse_markdown(text))


async def test_racing_sends_make_one_thread_named_after_the_message(fake, channel, post, said):
    await asyncio.gather(*(channel.send(post(said, text)) for text in ("one", "two")))
    assert sorted(shown.text for shown in fake.replies(said)) == ["one", "two"]
    assert fake.channels[said.thread]["name"] == "why is the build red?"


@pytest.mark.parametrize(("text", "name"), [("🙂" * 200, "🙂" * 49 + "…"), ("", "Nightdesk")], ids=["long", "empty"])
async def test_the_thread_is_named_after_a_restart_too(fake, host, post, text, name):
    said = await fake.mention(text)
    async with running_channel(fake, host) as (channel, _):
        await channel.send(post(said, "answer"))
    assert (fake.channels[said.thread]["name"], len(fake.replies(said))) == (name, 1)


@pytest.mark.parametrize("denied", ["create_threads", "send_in_threads"])
async def test_without_threads_the_conversation_goes_on_in_replies(fake, host, channel, post, said, denied):
    fake.denied.add(denied)
    answer, since = post(said, "first"), fake.clock.now()
    message_id = await channel.send(answer)
    assert await channel.find(answer, since, []) == message_id
    assert await channel.find(post(await fake.mention("unrelated")), since, []) is None
    await channel.edit(reworded(answer, "second"), message_id)
    [shown] = fake.shown
    assert (shown.text, shown.chat, shown.thread, shown.reply_to) == ("second", said.chat, None, said.id)
    await fake.say(said.chat, "go on", reply_to=shown.id)
    assert (await host.wait_for("go on")).address == answer.address
    await channel.delete(answer.address, message_id)
    assert fake.shown == fake.pings == []


async def test_a_private_threads_answer_never_falls_back_to_the_channel(fake, channel, post):
    said = await fake.private_thread("a secret")
    fake.hidden.add(said.thread)
    with pytest.raises(Undeliverable):
        await channel.send(post(said, "the secret's answer"))
    assert fake.shown == []


async def test_an_archived_thread_is_reopened_and_a_locked_one_is_left(fake, channel, post, said):
    message_id = await channel.send(answer := post(said, "first"))
    await fake.set_archived(said.thread, True)
    await channel.edit(reworded(answer, "second"), message_id)
    await fake.set_archived(said.thread, True, locked=True)
    with pytest.raises(MessageGone):
        await channel.edit(reworded(answer, "third"), message_id)
    with pytest.raises(Undeliverable, match="locked"):
        await channel.send(post(said, "third"))
    assert [shown.text for shown in fake.shown] == ["second"]


async def test_a_repeated_send_leaves_one_message_with_the_newer_text(fake, channel, post, said):
    fake.faults.append(Fault.LOST_ANSWER)
    with pytest.raises(ChannelError):
        await channel.send(answer := post(said, "older"))
    message_id = await channel.send(reworded(answer, "newer"))
    assert [(shown.id, shown.text) for shown in fake.shown] == [(message_id, "newer")]


async def test_a_deleted_post_can_be_sent_again_and_still_only_once(fake, channel, post, said):
    await channel.send(answer := post(said, "text"))
    fake.remove(fake.shown[0])
    assert await channel.send(answer) == await channel.send(answer)
    assert len(fake.shown) == 1


async def test_find_looks_past_a_full_page_and_tells_files_from_text(fake, channel, post, said):
    await channel.send(post(said, "an older answer"))
    fake.clock.skip(1)
    since = fake.clock.now()
    for number in range(120):
        await fake.follow_up(said, f"noise {number}", as_bot=True)
    posts = [post(said, upload=Upload("a.txt", "text/plain", b"a")), post(said, "text")]
    sent = [await channel.send(each) for each in posts]
    assert [await channel.find(each, since, []) for each in posts] == sent


async def test_links_are_not_unfurled_on_a_send_or_an_edit(fake, channel, post, said):
    message_id = await channel.send(answer := post(said, "https://example.org"))
    message = fake.messages[said.thread][message_id]
    assert message.pop("flags") == 1 << 2
    await channel.edit(answer, message_id)
    assert message["flags"] == 1 << 2


async def test_what_cannot_be_delivered_says_why(fake, channel, post, said):
    too_big = Upload("big", "text/plain", bytes(channel.capabilities.max_file_bytes + 1))
    with pytest.raises(Undeliverable, match="too large"):
        await channel.send(post(said, upload=too_big))
    with pytest.raises(Undeliverable, match="Copy Channel ID"):
        await channel.send(Post("key", Address("discord", "general")))
    fake.hidden.add(said.chat)
    with pytest.raises(Undeliverable, match="permissions"):
        await channel.send(Post("key", Address("discord", said.chat)))


async def test_an_overall_rate_limit_pauses_every_route_without_a_call(fake, channel, post, said):
    fake.rate_limits = True
    fake.rest.exhaust_overall(60)
    with pytest.raises(RateLimited):
        await channel.send(post(said, "answer"))
    direct = await fake.direct("hello")
    with pytest.raises(RateLimited):
        await channel.send(post(direct, "answer"))
    assert ("POST", f"/channels/{direct.chat}/messages") not in fake.rest.requests

    async def send_later():
        # More than once, as a read that was in flight may bring its own refusal late.
        fake.clock.skip(61)
        with suppress(RateLimited):
            return await channel.send(post(said, "answer"))

    assert await until(send_later) == fake.shown[0].id


async def test_the_pace_fits_five_calls_in_five_seconds(channel, host, said):
    own, overall = channel.paces(host.address(said), Action.EDIT)
    assert own.burst + 5 / own.interval < 6
    assert overall.burst + 1 / overall.interval < 50
    assert channel.paces(Address("discord", said.chat, "1"), Action.EDIT)[0].bucket != own.bucket
