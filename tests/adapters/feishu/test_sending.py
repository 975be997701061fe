import itertools
from dataclasses import replace

import pytest

from hub.api import Address, Button, ChannelError, Mark, MessageGone, Post, RateLimited, Undeliverable, Upload
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from hub.testing import Fault, until

ROOM = Address("feishu", "oc_room0")


def post(text="hello", address=ROOM, **more):
    return Post(f"key{hash(text)}", address, parse_markdown(text), **more)


async def test_the_token_is_renewed_before_it_ends_and_when_it_is_revoked(feishu, running):
    channel, _ = running
    await channel.send(post("one"))
    assert len(feishu.api.tokens) == 1
    feishu.clock.skip(7000)
    await channel.send(post("two"))
    assert len(feishu.api.tokens) == 2
    feishu.api.tokens.clear()
    await channel.send(post("three", upload=Upload("a.txt", "text/plain", b"three")))
    assert len(feishu.shown) == 3


async def test_a_changed_secret_keeps_the_message_for_later(feishu, running):
    channel, _ = running
    feishu.token_valid = False
    feishu.api.tokens.clear()
    with pytest.raises(ChannelError, match="app_secret") as failed:
        await channel.send(post())
    assert not isinstance(failed.value, Undeliverable)


async def test_without_the_history_the_uuid_keeps_a_post_single(feishu, running):
    channel, _ = running
    feishu.api.withheld.add("im:message.group_msg")
    feishu.faults.append(Fault.LOST_ANSWER)
    with pytest.raises(ChannelError):
        await channel.send(post())
    assert await channel.find(post(), feishu.clock.now(), []) is None
    assert [await channel.send(post())] == [shown.id for shown in feishu.shown]


async def test_a_doubtful_post_is_found_after_its_uuid_has_lapsed(feishu, running):
    channel, _ = running
    since, message_id = feishu.clock.now(), await channel.send(post())
    await feishu.chatter("a person's")
    feishu.clock.skip(4000)
    assert await channel.find(post(), since, []) == message_id
    assert await channel.find(post(upload=Upload("a", "text/plain", b"a")), since, []) is None


async def test_refusals_name_their_cure(feishu, running):
    channel, _ = running
    message_id = await channel.send(post())
    feishu.faults.append(Fault.RATE_LIMIT)
    with pytest.raises(RateLimited, match="2 s"):
        await channel.edit(post(), message_id)
    feishu.clock.skip(15 * 86_400)
    with pytest.raises(MessageGone):
        await channel.edit(post(), message_id)
    feishu.api.left.add(ROOM.chat)
    with pytest.raises(Undeliverable, match="Add the bot to that group"):
        await channel.send(post("again"))


async def test_a_group_without_threads_gets_a_plain_reply(feishu, running):
    channel, host = running
    feishu.api.threadless.add(ROOM.chat)
    said = await feishu.mention("why?")
    reply = feishu.items[await channel.send(post(address=host.address(said)))]
    assert (reply["parent_id"], reply.get("thread_id")) == (said.id, None)


async def test_a_person_is_reached_before_and_after_they_write(feishu, running):
    channel, host = running
    await channel.send(post("psst", await channel.direct_chat(feishu.user)))
    said = await feishu.direct("yes?")
    await until(lambda: host.saved)
    assert [shown.text for shown in feishu.replies(said)] == ["psst"]
    assert await channel.direct_chat(feishu.user) == host.address(said)


async def test_a_picture_goes_as_one_unless_it_is_refused(feishu, running):
    channel, _ = running
    pictures = [post(str(data), upload=Upload("截图.png", "image/png", data)) for data in (b"\x89PNG", b"broken")]
    assert [feishu.items[await channel.send(each)]["msg_type"] for each in pictures] == ["image", "file"]
    assert feishu.shown[1].file == ("截图.png", b"broken")


async def test_marks_replace_each_other_and_leave_peoples_alone(feishu, running):
    channel, host = running
    said = await feishu.mention("go")
    for earlier, mark in itertools.pairwise([None, *Mark]):
        for _ in range(2):
            await channel.react(host.address(said), said.id, mark, earlier)
        assert (feishu.mark_of(said), len(feishu.reactions[said.id])) == (mark, 1)


async def test_feishus_own_markup_stays_text(feishu, running):
    channel, _ = running
    text = "<at id=all></at> <font color='red'>:DONE:</font>"
    message_id = await channel.send(post(f"{text}\n\n`<at id=all></at>`\n\n```\n<at id=all></at>\n```"))
    assert feishu.shown[0].text.split("\n\n") == [text, "<at id=all></at>", "<at id=all></at>"]
    assert ":DONE:" not in feishu.items[message_id]["body"]["content"]


@pytest.mark.parametrize("text", ["汉" * 8000, "```\n" + '"\\\n' * 4000 + "```"], ids=["chinese", "escapes"])
async def test_a_full_card_with_buttons_fits_the_request(feishu, running, text):
    channel, _ = running
    first, *rest = split_document(parse_markdown(text), channel.measure, channel.capabilities.max_length)
    buttons = tuple(Button(f"Choice {number}", "t" * 64) for number in range(5))
    await channel.send(replace(post(), document=first, buttons=buttons))
    assert rest and len(feishu.shown[0].buttons) == 5
