import asyncio

import pytest

from hub.api import Post, Undeliverable, Upload
from hub.engine.outbox.markdown import parse_markdown
from hub.testing import running_channel, until


async def asked_before_a_restart(wecom, hours):
    async with running_channel(wecom) as (_, host):
        said = await wecom.mention("how long?")
        await until(lambda: host.saved)
    wecom.clock.skip(hours * 3600)
    return host, said


async def test_an_answer_arrives_days_later_and_after_a_restart(wecom):
    host, said = await asked_before_a_restart(wecom, hours=72)
    async with running_channel(wecom, host) as (channel, _):
        await channel.send(Post("k", host.address(said), parse_markdown("at last")))
    assert [shown.text for shown in wecom.replies(said)] == ["at last"]


async def test_a_group_that_refuses_pushes_gets_replies_for_a_day(wecom):
    wecom.refuses_group_pushes = True
    host, said = await asked_before_a_restart(wecom, hours=5)
    posts = [Post(text, host.address(said), parse_markdown(text)) for text in ("one", "two")]
    async with running_channel(wecom, host) as (channel, _):
        await asyncio.gather(*map(channel.send, posts))
        wecom.clock.skip(86_400)
        with pytest.raises(Undeliverable, match="someone has written"):
            await channel.send(posts[0])
    assert [shown.text for shown in wecom.replies(said)] == ["one", "two"]


async def test_a_chat_where_nobody_has_written_is_not_tried_for_ever(running):
    channel, _ = running
    with pytest.raises(Undeliverable, match="Send it a message"):
        await channel.send(Post("k", await channel.direct_chat("ben"), parse_markdown("psst")))


async def test_a_picture_goes_in_chunks_and_a_refused_one_as_a_file(wecom, running):
    channel, host = running
    address, picture = host.address(await wecom.direct("show me")), b"\x89PNG" + bytes(range(256)) * 4200
    for data in (picture, b"broken"):
        await channel.send(Post("k", address, upload=Upload("截图.png", "image/png", data)))
    assert [shown.file for shown in wecom.shown] == [("截图.png", picture), ("截图.png", b"broken")]
    taken = [(upload["type"], upload["total_chunks"]) for upload in wecom.uploads.values() if "data" in upload]
    assert taken == [("image", 3), ("file", 1)]
