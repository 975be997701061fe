import asyncio
from dataclasses import replace
from io import BytesIO

import pytest
from PIL import Image

from hub.api import Action, Address, MessageGone, Post, Undeliverable, Upload
from hub.engine.outbox.markdown import parse_markdown
from tests.fakes.telegram import PLAIN_GROUP


def post(chat, text="hello", thread=None, **more):
    return Post("k", Address("telegram", chat, thread), parse_markdown(text), **more)


def png(width, height):
    Image.new("1", (width, height)).save(data := BytesIO(), "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "method"),
    [
        (png(1280, 720), "sendPhoto"),
        (png(1280, 20_000), "sendDocument"),
        (png(1280, 5000), "sendDocument"),
        (png(2100, 100), "sendDocument"),
        (png(1280, 720)[:60], "sendDocument"),
        (b"no picture", "sendDocument"),
    ],
    ids=["screen", "too tall", "illegible once shrunk", "too thin", "cut short", "not a picture"],
)
async def test_a_picture_is_a_photo_only_where_it_stays_legible(telegram, channel, data, method):
    await channel.send(post(telegram.user, "", upload=Upload('größe "1".png', "image/png", data)))
    assert [shown.file for shown in telegram.shown] == [("größe _1_.png", data)]
    assert telegram.calls["sendDocument"] == (method == "sendDocument")


async def test_the_general_topic_and_a_deleted_question_take_an_answer(telegram, channel):
    said = await telegram.in_general_topic("hello")
    await channel.send(post(said.chat, thread="1", reply_to="99999"))
    assert [(shown.text, shown.reply_to) for shown in telegram.replies(said)] == [("hello", None)]


async def test_a_deleted_topic_and_a_blocked_bot_are_undeliverable(telegram, channel):
    telegram.blocked.add(telegram.user)
    with pytest.raises(Undeliverable, match="blocked"):
        await channel.send(post(telegram.user))
    with pytest.raises(Undeliverable, match="thread not found"):
        await channel.send(post(PLAIN_GROUP, thread="42"))


async def test_an_answer_follows_a_group_that_became_a_supergroup(telegram, channel):
    old_id = await channel.send(answer := post("-42"))
    telegram.migrated["-42"] = PLAIN_GROUP
    with pytest.raises(MessageGone):
        await channel.edit(answer, old_id)
    await channel.edit(replace(answer, document=parse_markdown("moved")), await channel.send(answer))
    assert [(shown.chat, shown.text) for shown in telegram.shown] == [("-42", "hello"), (PLAIN_GROUP, "moved")]


async def test_a_refused_link_does_not_cost_the_answer(telegram, channel):
    telegram.dead_links.add("https://example.org")
    await channel.send(post(telegram.user, "@ada_lovelace, see [this](https://example.org)"))
    assert ([shown.text for shown in telegram.shown], telegram.pings) == (["@ada_lovelace, see this"], [])


async def test_a_hundred_chats_are_written_to_at_once(telegram, channel):
    holds = [telegram.hold_next_post() for _ in range(100)]
    sends = asyncio.gather(*(channel.send(post(str(chat))) for chat in range(1, 101)))
    await holds[-1].taken.wait()
    for hold in holds:
        hold.release.set()
    assert len(set(await sends)) == 100


@pytest.mark.parametrize("chat", ["1001", PLAIN_GROUP])
async def test_the_declared_pace_meets_no_rate_limit(telegram, channel, chat):
    telegram.rate_limits = True
    pace = max(channel.paces(Address("telegram", chat), Action.SEND), key=lambda pace: pace.interval)
    for number in range(30):
        if number >= pace.burst:
            telegram.clock.skip(pace.interval)
        await channel.send(post(chat))
    assert (len(telegram.shown), telegram.rate_errors) == (30, 0)


async def test_a_groups_topics_share_its_pace(channel):
    first, second = (channel.paces(Address("telegram", PLAIN_GROUP, topic), Action.EDIT) for topic in "23")
    assert first == second
